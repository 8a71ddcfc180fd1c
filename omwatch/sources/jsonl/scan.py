"""Reading a ledger in one go, to answer a question about it. A file that cannot be read says nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from omwatch.model.entry import Entry, Header
from omwatch.sources import formats
from omwatch.sources.jsonl import tail
from omwatch.sources.jsonl.file import LedgerFile, NotALedger


def header_at(path: str, scratch: Path) -> Header | None:
    with contextlib.suppress(OSError, NotALedger), _opened(path, scratch, head_only=True) as file:
        head = formats.read_head(file)
        return head.header if head else None
    return None


def entries_at(path: str, scratch: Path, only_if: tuple[bytes, ...] = ()) -> Iterator[Entry]:
    """With `only_if`, nothing is parsed unless one of those marks is in the file."""
    with contextlib.suppress(OSError, NotALedger), _opened(path, scratch) as file:
        if (not only_if or any(tail.skim(file, only_if))) and (head := formats.read_head(file)):
            for found, _ in tail.read_pieces(file, head, tail.ReadPosition()):
                yield from (each for each in found if isinstance(each, Entry))


@contextlib.contextmanager
def _opened(path: str, scratch: Path, head_only: bool = False) -> Iterator[LedgerFile]:
    with LedgerFile(path) as file:
        for _ in file.unpack(scratch, head_only):
            pass
        yield file

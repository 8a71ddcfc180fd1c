"""Read a ledger in one go, to answer a question about it. One that cannot be read gives nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from omwatch.model.entry import Entry, Header
from omwatch.sources import loader
from omwatch.sources.source import NotALedger, Reader


def header_at(path: str, scratch: Path) -> Header | None:
    with contextlib.suppress(OSError, NotALedger), _prepared(path, scratch, head_only=True) as reader:
        head = reader.head()
        return head.header if head else None
    return None


def entries_at(path: str, scratch: Path, only_if: tuple[bytes, ...] = ()) -> Iterator[Entry]:
    """Read a ledger's entries. With `only_if`, nothing is parsed unless the ledger has one of those marks."""
    with contextlib.suppress(OSError, NotALedger), _prepared(path, scratch) as reader:
        if (not only_if or any(reader.contains(only_if))) and (head := reader.head()):
            for batch in reader.read(head, "", lambda: 1):
                yield from (entry for entry in batch.found if isinstance(entry, Entry))


@contextlib.contextmanager
def _prepared(path: str, scratch: Path, head_only: bool = False) -> Iterator[Reader]:
    with loader.open_ledger(path) as reader:
        for _ in reader.prepare(scratch, head_only):
            pass
        yield reader

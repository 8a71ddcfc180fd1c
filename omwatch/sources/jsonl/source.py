"""The source of an agent that writes each session as a file of JSON lines."""

from __future__ import annotations

import contextlib
import os
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from omwatch.model.entry import Entry, Found, Head, Header
from omwatch.sources import loader
from omwatch.sources.jsonl import tail
from omwatch.sources.jsonl.file import PACKED_SUFFIXES, LedgerFile
from omwatch.sources.jsonl.lines import Lines
from omwatch.sources.jsonl.parse import BadLine, parse_object, trim
from omwatch.sources.jsonl.tail import ReadPosition
from omwatch.sources.pi import entries as pi_entries
from omwatch.sources.source import Batch, Reader, Source, Stamp

SUFFIXES = (".jsonl", *(f".jsonl{suffix}" for suffix in PACKED_SUFFIXES))
_SNIFFED_BYTES = 64 << 10
_HEAD_BYTES = 64 << 20  # a first prompt may have images in it
_HEAD_LINES = 2000


class JsonlSource(Source):
    row_key: str
    """A key that every entry has, and no object inside one."""
    marks: tuple[bytes, ...] = ()
    """One of these is near the start of each of its files. Pi's format is the default, and needs none."""

    @abstractmethod
    def read_row(self, head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]: ...

    def header_in(self, fields: dict[str, Any], path: str) -> Header | None:
        """The header, if this row shows the file to be one of its own."""
        return None

    def is_preamble(self, fields: dict[str, Any]) -> bool:
        """Whether its agent may write this row before any that gives a header."""
        return False

    def holds(self, path: str) -> bool:
        # Oh-My-Pi's advisor comments on a session, off spans too, in a file of its own that has no off switch.
        return path.endswith(SUFFIXES) and not os.path.basename(path).startswith("__advisor.")

    def discover(self, path: str) -> Iterator[tuple[str, Stamp]]:
        with contextlib.suppress(OSError):
            yield path, Stamp.of(os.stat(path))

    @contextlib.contextmanager
    def open(self, path: str) -> Iterator[Reader]:
        with LedgerFile(path) as file:
            yield JsonlReader(file)


class JsonlReader(Reader):
    """A reader whose cursor is a `ReadPosition` and a fingerprint of the bytes before it."""

    def __init__(self, file: LedgerFile) -> None:
        self._file, self.stamp = file, file.stamp

    @property
    def size(self) -> int:
        return self._file.size

    def prepare(self, scratch: Path, head_only: bool = False) -> Iterator[None]:
        return self._file.unpack(scratch, head_only)

    def head(self) -> Head | None:
        file = self._file
        if head := pi_entries.usual_head(file):
            return head
        sources, start = (
            [source for source in loader.all_sources() if isinstance(source, JsonlSource)],
            file.read(0, _SNIFFED_BYTES),
        )
        if any(mark in start for source in sources for mark in source.marks):
            is_preamble = False
            for line, fields in _first_rows(file):
                for source in sources:
                    if header := source.header_in(fields, file.path):
                        return Head(header, line, 0, fields)
                    is_preamble |= source.is_preamble(fields)
                if pi_entries.is_row(fields):
                    return pi_entries.read_head(file)
            if is_preamble:
                return None
        return pi_entries.read_head(file)

    def read(self, head: Head, cursor: str, stride: Callable[[], int]) -> Iterator[Batch]:
        start = _position(cursor) if cursor else ReadPosition(head.end, head.end)
        if not cursor and start.scanned >= self.size:
            yield Batch([], self._cursor(head, start), start.scanned)
        for found, position in tail.read_pieces(self._file, rows_of(head), start, stride):
            yield Batch(found, self._cursor(head, position), position.scanned)

    def change_before(self, head: Head, cursor: str, last_stamp: Stamp) -> str | None:
        if self.stamp != last_stamp and last_stamp.size == self.stamp.size == self.size:
            # An append moves the mtime a moment before the size, and would then pass for a rewrite.
            time.sleep(0.002)
            self._file.restat()
            self.stamp = self._file.stamp
        if self.stamp.inode != last_stamp.inode:
            return "it was replaced"
        if self.stamp != last_stamp and self.stamp.size <= last_stamp.size:
            return "it changed without growing"
        return (
            None
            if cursor == self._cursor(head, _position(cursor))
            else "bytes that were already read have changed"
        )

    def contains(self, marks: tuple[bytes, ...]) -> Iterator[bool]:
        return tail.skim(self._file, marks)

    def entry_at(self, offset: int, length: int) -> Entry | None:
        return pi_entries.maybe_entry(offset, self._file.read(offset, length))

    def _cursor(self, head: Head, position: ReadPosition) -> str:
        return f"{position.offset} {position.scanned} {tail.fingerprint(self._file, head, position).hex()}"


def rows_of(head: Head) -> Lines:
    source = loader.source_of(head.agent)
    assert isinstance(source, JsonlSource)
    return Lines(partial(source.read_row, head), source.row_key)


def _position(cursor: str) -> ReadPosition:
    offset, scanned, _fingerprint = cursor.split()
    return ReadPosition(int(offset), int(scanned))


def _first_rows(file: LedgerFile) -> Iterator[tuple[bytes, dict[str, Any]]]:
    offset, length = 0, _SNIFFED_BYTES
    for _ in range(_HEAD_LINES):
        raw, ending, _ = file.read(offset, length).partition(b"\n")
        if not ending and offset + length < min(file.size, _HEAD_BYTES):
            length *= 4
            continue
        with contextlib.suppress(BadLine):
            yield (line := trim(raw)[1]), parse_object(line)
        if not ending:
            return
        offset, length = offset + len(raw) + 1, _SNIFFED_BYTES

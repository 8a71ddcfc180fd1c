"""The source of an agent that writes each session as a file of JSON lines."""

from __future__ import annotations

import contextlib
import os
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import orjson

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


# Oh-My-Pi's advisor comments on a session, off spans too, in a file that has no off switch. Codex lists its titles.
_NOT_SESSIONS = ("__advisor.", "session_index.jsonl")

State = dict[str, Any]
"""What a source remembers from one row to the next. It is stored in the cursor as JSON, and must hold no text."""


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

    def in_sequence(self, entry: Entry, state: State) -> Iterable[Entry]:
        """The entries that a row stands for, where that depends on the rows before it. It may change `state`."""
        return (entry,)

    def title_of(self, header: Header, path: str) -> Entry | None:
        """The session's title, if its agent keeps that in another file."""
        return None

    def holds(self, path: str) -> bool:
        return path.endswith(SUFFIXES) and not os.path.basename(path).startswith(_NOT_SESSIONS)

    def discover(self, path: str) -> Iterator[tuple[str, Stamp]]:
        with contextlib.suppress(OSError):
            yield path, Stamp.of(os.stat(path))

    def open(self, path: str) -> AbstractContextManager[Reader]:
        return contextlib.closing(JsonlReader(LedgerFile(path)))


class JsonlReader(Reader):
    """A reader whose cursor is a `ReadPosition`, a fingerprint of the bytes before it, and its source's state."""

    def __init__(self, file: LedgerFile) -> None:
        self._file, self.stamp = file, file.stamp

    def close(self) -> None:
        self._file.close()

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
                        return Head(header, line, 0, fields, source.title_of(header, file.path))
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
        source, state = _source_of(head), orjson.loads("".join(cursor.split(" ", 3)[3:]) or "{}")
        for found, position in tail.read_pieces(self._file, rows_of(head), start, stride):
            if type(source).in_sequence is not JsonlSource.in_sequence:
                found = list(_in_sequence(source, found, state))
            saved_state = f" {orjson.dumps(state).decode()}" if state else ""
            yield Batch(found, self._cursor(head, position) + saved_state, position.scanned)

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
            if cursor.startswith(self._cursor(head, _position(cursor)))
            else "bytes that were already read have changed"
        )

    def contains(self, marks: tuple[bytes, ...]) -> Iterator[bool]:
        return tail.skim(self._file, marks)

    def entry_at(self, offset: int, length: int) -> Entry | None:
        return pi_entries.maybe_entry(offset, self._file.read(offset, length))

    def _cursor(self, head: Head, position: ReadPosition) -> str:
        return f"{position.offset} {position.scanned} {tail.fingerprint(self._file, head, position).hex()}"


def rows_of(head: Head) -> Lines:
    source = _source_of(head)
    return Lines(partial(source.read_row, head), source.row_key)


def _source_of(head: Head) -> JsonlSource:
    source = loader.source_of(head.agent)
    assert isinstance(source, JsonlSource)
    return source


def _in_sequence(source: JsonlSource, rows: Iterable[Found], state: State) -> Iterator[Found]:
    for row in rows:
        if not isinstance(row, Entry):
            yield row
        elif row.offset > state.get(
            "offset", -1
        ):  # a last line is found before its LF arrives, and again after
            state["offset"] = row.offset
            yield from source.in_sequence(row, state)


def _position(cursor: str) -> ReadPosition:
    offset, scanned, _rest = cursor.split(" ", 2)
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

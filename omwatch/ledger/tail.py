"""Reading a ledger from a stored position, a bounded piece at a time.

Lines are split on LF bytes only, and the position never passes the last LF.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from omwatch.ledger.entries import SWITCH, Entry, Flaw, Header, header_of, maybe_entry, read_line, recover
from omwatch.ledger.parse import BadLine, parse_object, trim
from omwatch.ledger.source import NotALedger, Source

MAX_LINE_BYTES = 96 << 20
PIECE_BYTES = 128 << 10

SWITCH_MARKS = (SWITCH.encode(),)
ANY_MARKS = (b"om.observations.", b"om.reflections.", SWITCH.encode(), b"<omwatch_hint")
RECORD_MARKS = (b"om.observations.", b"om.reflections.")

_HEAD_BYTES = 64 << 10
_HEAD_LINES = 16
_CHECKED_BYTES = 4096
_SCAN_BYTES = 1 << 20
_RECOVERED_BYTES = 4 << 20
_LOOKS_LIKE_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*\{")


@dataclass(frozen=True)
class Position:
    offset: int = 0
    """Just past the last LF that was consumed."""
    scanned: int = 0
    """There is no LF from `offset` to here, so a long line that arrives slowly is searched only once."""


@dataclass(frozen=True)
class Head:
    """How a ledger starts. `header` is None if entries come first, as after deletion while Pi has it open."""

    header: Header | None
    line: bytes
    end: int


def read_head(source: Source) -> Head | None:
    """Find the header, below any title. None means that it is too early to tell."""
    head = source.read(0, _CHECKED_BYTES)
    if found := _head_in(head[: head.rfind(b"\n") + 1]) or _head_in(head := source.read(0, _HEAD_BYTES)):
        return found
    if b"\n" not in head and b"}\r{" in head:
        raise NotALedger("its lines end in CR alone; convert them to LF")
    if len(head) == _HEAD_BYTES and b"\n" not in head and head.startswith(b'{"type":"'):
        return Head(None, b"", 0)  # an entry too long for the head, such as an image
    if len(head) < _HEAD_BYTES and (b"\n" not in head or not trim(head)[1].strip()):
        return None
    raise NotALedger("it does not start with a session header")


def _head_in(head: bytes) -> Head | None:
    offset = seen = 0
    for raw in head.split(b"\n"):
        start, offset = offset, offset + len(raw) + 1
        if not (line := trim(raw)[1]).strip():
            continue
        if (seen := seen + 1) > _HEAD_LINES:
            break
        try:
            fields = parse_object(line)
        except BadLine:
            continue
        if header := header_of(fields):
            return Head(header, line, offset if offset <= len(head) else start)
        if "parentId" in fields:
            return Head(None, b"", 0)
    return None


def fingerprint(source: Source, head: Head, position: Position) -> bytes:
    """A digest of the header and the last bytes consumed. If it changes, the file was rewritten."""
    digest = hashlib.blake2b(head.line, digest_size=16)
    for end in sorted({position.offset, position.scanned}):
        start = max(0, end - _CHECKED_BYTES)
        digest.update(source.read(start, end - start))
    return digest.digest()


def skim(source: Source, marks: tuple[bytes, ...]) -> Iterator[bool]:
    """For each stretch of the file, whether any of `marks` is in it."""
    for offset in range(0, source.size, _SCAN_BYTES):
        chunk = source.read(offset, _SCAN_BYTES + 32)
        yield any(mark in chunk for mark in marks)


def read_pieces(
    source: Source, start: Position, ids_expected: bool
) -> Iterator[tuple[list[Entry | Flaw], Position]]:
    """What lies beyond `start`, in pieces, each with the position to store along with its results."""
    offset, scanned = start.offset, start.scanned
    while chunk := source.read(scanned, PIECE_BYTES):
        found: list[Entry | Flaw] = []
        *lines, rest = chunk.split(b"\n")
        if lines and offset < scanned:
            end = scanned + len(lines.pop(0))
            found += _read_span(source, offset, end, ids_expected)
            offset = end + 1
        for line in lines:
            found += read_line(offset, line, ids_expected)
            offset += len(line) + 1
        scanned += len(chunk)
        if scanned == source.size and rest:
            found += _unfinished(source, offset, fresh=scanned - start.scanned)
        yield found, Position(offset, scanned)


def _read_span(source: Source, start: int, end: int, ids_expected: bool) -> list[Entry | Flaw]:
    """A line that spans pieces. It is loaded whole only if it could be an entry."""
    if end - start <= _RECOVERED_BYTES or _could_be_entry(source, start, end):
        return read_line(start, source.read(start, end - start), ids_expected)
    too_long = end - start > MAX_LINE_BYTES
    reason = f"longer than {MAX_LINE_BYTES >> 20} MiB" if too_long else "not a JSON object"
    tail = end - _RECOVERED_BYTES
    return [Flaw(start, reason), *recover(tail, source.read(tail, _RECOVERED_BYTES).rstrip(b"\r"))]


def _unfinished(source: Source, start: int, fresh: int) -> list[Entry]:
    """The entry on a last line that has no LF, if it is whole."""
    length = source.size - start
    ending = source.read(max(start, source.size - 512), 512)
    if not ending.rstrip().endswith(b"}") or not _could_be_entry(source, start, source.size):
        return []
    # Trying a long line again for each few bytes that it gains would take quadratic time. A message can
    # wait for its LF, since whatever cites it comes after that.
    if length > max(PIECE_BYTES, 2 * fresh):
        edges = source.read(start, 512) + ending
        if not any(mark in edges for mark in RECORD_MARKS):
            return []
    skipped, line = trim(source.read(start, length))
    entry = maybe_entry(start + skipped, line)
    return [entry] if entry else []


def _could_be_entry(source: Source, start: int, end: int) -> bool:
    return end - start <= MAX_LINE_BYTES and bool(_LOOKS_LIKE_JSON.match(source.read(start, 256)))

"""Reading a ledger from a stored position, a bounded piece at a time.

Lines are split on LF bytes only, and the position never passes the last LF.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from omwatch.model.entry import Entry, Found, Head, ParseProblem
from omwatch.sources.jsonl.file import LedgerFile
from omwatch.sources.jsonl.lines import Lines
from omwatch.sources.jsonl.parse import trim
from omwatch.sources.pi.records import RECORD_MARKS

MAX_LINE_BYTES = 96 << 20
PIECE_BYTES = 128 << 10


_CHECKED_BYTES = 4096
_SCAN_BYTES = 1 << 20
_RECOVERED_BYTES = 4 << 20
_LOOKS_LIKE_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*\{")


@dataclass(frozen=True)
class ReadPosition:
    offset: int = 0
    """Just past the last LF that was consumed."""
    scanned: int = 0
    """There is no LF from `offset` to here, so a long line that arrives slowly is searched only once."""


def fingerprint(file: LedgerFile, head: Head, position: ReadPosition) -> bytes:
    """A digest of the header and the last bytes consumed. If it changes, the file was rewritten."""
    digest = hashlib.blake2b(head.line, digest_size=16)
    for end in sorted({position.offset, position.scanned}):
        start = max(0, end - _CHECKED_BYTES)
        digest.update(file.read(start, end - start))
    return digest.digest()


def skim(file: LedgerFile, marks: tuple[bytes, ...]) -> Iterator[bool]:
    """For each stretch of the file, whether any of `marks` is in it."""
    for offset in range(0, file.size, _SCAN_BYTES):
        chunk = file.read(offset, _SCAN_BYTES + 32)
        yield any(mark in chunk for mark in marks)


def read_pieces(
    file: LedgerFile, reader: Lines, start: ReadPosition, stride: Callable[[], int] = lambda: 1
) -> Iterator[tuple[list[Found], ReadPosition]]:
    """What lies beyond `start`, in pieces, each with the position to store along with its results.

    `stride` says how many times `PIECE_BYTES` the next piece may be.
    """
    offset, scanned = start.offset, start.scanned
    while chunk := file.read(scanned, stride() * PIECE_BYTES):
        found: list[Found] = []
        if offset < scanned and (end := chunk.find(b"\n")) >= 0:
            found += _read_span(file, reader, offset, scanned + end)
            offset = scanned + end + 1
        # `find` is several times as fast as `split`, which looks at one byte at a time.
        while offset >= scanned and (end := chunk.find(b"\n", offset - scanned)) >= 0:
            found += reader.read(offset, chunk[offset - scanned : end])
            offset = scanned + end + 1
        scanned += len(chunk)
        if offset < scanned == file.size:
            found += _unfinished(file, reader, offset, fresh=scanned - start.scanned)
        yield found, ReadPosition(offset, scanned)


def _read_span(file: LedgerFile, reader: Lines, start: int, end: int) -> list[Found]:
    """A line that spans pieces. It is loaded whole only if it could be an entry."""
    if end - start <= _RECOVERED_BYTES or _could_be_entry(file, start, end):
        return reader.read(start, file.read(start, end - start))
    too_long = end - start > MAX_LINE_BYTES
    reason = f"longer than {MAX_LINE_BYTES >> 20} MiB" if too_long else "not a JSON object"
    tail = end - _RECOVERED_BYTES
    return [
        ParseProblem(start, reason),
        *reader.recover(tail, file.read(tail, _RECOVERED_BYTES).rstrip(b"\r")),
    ]


def _unfinished(file: LedgerFile, reader: Lines, start: int, fresh: int) -> list[Entry]:
    """The entry on a last line that has no LF, if it is whole."""
    length = file.size - start
    ending = file.read(max(start, file.size - 512), 512)
    if not ending.rstrip().endswith(b"}") or not _could_be_entry(file, start, file.size):
        return []
    # Trying a long line again for each few bytes that it gains would take quadratic time. A message can
    # wait for its LF, since whatever cites it comes after that.
    if length > max(PIECE_BYTES, 2 * fresh):
        edges = file.read(start, 512) + ending
        if not any(mark in edges for mark in RECORD_MARKS):
            return []
    skipped, line = trim(file.read(start, length))
    entry = reader.maybe_entry(start + skipped, line)
    return [entry] if entry else []


def _could_be_entry(file: LedgerFile, start: int, end: int) -> bool:
    return end - start <= MAX_LINE_BYTES and bool(_LOOKS_LIKE_JSON.match(file.read(start, 256)))

"""Lines to entries, in any format. A bad line never costs more than itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from omwatch.model.entry import Entry, Found, ParseProblem
from omwatch.sources.jsonl.parse import BadLine, TooLarge, last_object_start, parse_object, trim
from omwatch.sources.pi.entries import damaged_switch

_MAX_FUSED = 8


class Lines:
    def __init__(self, read_row: Callable[[int, bytes, dict[str, Any]], list[Found]], row_key: str) -> None:
        self._read_row, self._row_key = read_row, row_key

    def read(self, offset: int, raw: bytes) -> list[Found]:
        """What one complete line holds."""
        skipped, line = trim(raw)
        try:
            fields = parse_object(line)
        except TooLarge as bad:
            return [ParseProblem(offset, str(bad))]
        except BadLine as bad:
            if not line.strip():
                return []
            whole = self.recover(offset + skipped, line)
            if switch := damaged_switch(
                offset, line[: whole[0].offset - offset - skipped] if whole else line
            ):
                return [ParseProblem(offset, "a damaged off switch, which counts as off"), switch, *whole]
            return [ParseProblem(offset, str(bad)), *whole]
        return self._read_row(offset + skipped, line, fields)

    def maybe_entry(self, offset: int, line: bytes) -> Entry | None:
        try:
            found = self._read_row(offset, line, parse_object(line))
        except BadLine:
            return None
        return next((entry for entry in found if isinstance(entry, Entry)), None)

    def recover(self, offset: int, line: bytes) -> list[Entry]:
        """The whole entries at the end of a bad line, as when an append follows a torn write."""
        return list(self._from_the_end(offset, line))[::-1]

    def _from_the_end(self, offset: int, line: bytes) -> Iterator[Entry]:
        for _ in range(_MAX_FUSED):
            if (start := last_object_start(line)) is None:
                return
            entry = self.maybe_entry(offset + start, line[start:])
            # A torn line can end with a tool call, which has a type and an id too.
            if entry is None or self._row_key not in entry.fields:
                return
            yield entry
            line = line[:start]

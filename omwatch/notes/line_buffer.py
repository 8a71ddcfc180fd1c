"""A file that is being edited. Every line that is not changed keeps its bytes."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence

from omwatch.system import text


class LineBuffer:
    """A file's lines as `text.decode` gives them, so that a parsed page's rows and columns apply."""

    def __init__(self, data: bytes) -> None:
        self._codec = text.encoding_of(data)
        content = data.decode(self._codec, "replace")
        self.lines = content.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        ends = re.findall(r"\r\n|\r|\n", content) if "\r" in content else ["\n"] * (len(self.lines) - 1)
        self._ends, self._newline = [*ends, ""], ends[-1] if ends else "\n"

    def append(self, lines: Sequence[str]) -> int:
        """Returns the number of the last line added."""
        if self.lines[-1]:
            self._ends[-1:] = [self._newline, ""]
            self.lines.append("")
        end = len(self.lines) - 1
        self.replace(range(end, end), lines)
        return len(self.lines) - 1

    def replace(self, rows: range, lines: Sequence[str]) -> None:
        self.lines[rows.start : rows.stop] = lines
        self._ends[rows.start : rows.stop] = [self._newline] * len(lines)

    def remove_bullets(self, start: re.Pattern[str]) -> None:
        """Remove each bullet that starts like this and ends at a bracket, however it is wrapped."""
        for row in reversed([row for row, line in enumerate(self.lines) if start.match(line)]):
            last = next((end for end in range(row, len(self.lines)) if "]" in self.lines[end]), row)
            self.replace(range(row, last + 1), [""] * (last + 1 == len(self.lines)))
            self._ends[-1] = ""

    def insert(self, row: int, column: int, words: str) -> None:
        self.lines[row] = self.lines[row][:column] + words + self.lines[row][column:]

    def encoded(self) -> bytes:
        """The content in the file's own encoding, unless that cannot hold the new text."""
        content = "".join(map(operator.add, self.lines, self._ends))
        try:
            return content.encode(self._codec)
        except UnicodeEncodeError:
            return content.encode(errors="replace")

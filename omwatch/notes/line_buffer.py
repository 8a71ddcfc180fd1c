"""Files that are being edited. Every line that is not changed keeps its bytes."""

from __future__ import annotations

import operator
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from omwatch.notes.markdown import FACTS, NotePage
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


class StagedFiles(dict[str, LineBuffer]):
    """The files that one commit changes, by their path in the store. Each is read when it is first used."""

    def __init__(
        self, root: Path, pages: Mapping[str, NotePage], loaded: Mapping[str, bytes] | None = None
    ) -> None:
        self._root, self._loaded = root, loaded or {}
        self.headings = {file: FACTS if page.ends_in_facts else "" for file, page in pages.items()}
        """The section in which each page ends."""

    def __missing__(self, file: str) -> LineBuffer:
        path = self._root / file
        data = self._loaded.get(file) or (path.read_bytes() if path.exists() else b"")
        return self.setdefault(file, LineBuffer(data))

    def append(self, file: str, lines: Sequence[str], heading: str = FACTS) -> None:
        """Add lines to a page, under this heading."""
        if self.headings.get(file, FACTS) != heading:
            self[file].append(["", *heading.split("\n"), ""])
        self.headings[file] = heading
        self[file].append(lines)

    def encoded(self) -> dict[str, bytes]:
        """Pages come last, so that a crash cannot leave a pointer to missing evidence."""
        return {file: self[file].encoded() for file in sorted(self, key=lambda file: file.endswith(".md"))}

"""What `why` is asked about: a file, some of its lines, or a commit."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from omwatch.errors import OmwatchError, Refused
from omwatch.repositories.history import BlamedLine, Repository
from omwatch.system.text import count, encoding_of

MAX_BYTES = 2 << 20

_LINES = re.compile(r"(.+?)(?::|#L)([0-9]{1,9})(?:[-,]L?([0-9]{1,9})|:[0-9]+)?")
_SNIFFED_BYTES = 8000  # as git does


class FileTarget(NamedTuple):
    path: str
    """Relative to the repository."""
    first: int | None
    last: int | None

    def indexes(self, length: int) -> range:
        if self.first is None or self.last is None:
            return range(length)
        if not 1 <= self.first <= self.last:
            raise Refused(
                "bad_request",
                f"{self.first}-{self.last} is no range of lines.",
                "Lines count from 1, upwards.",
            )
        if self.first > length:
            raise Refused(
                "bad_request", f"{self.path} has only {count(length, 'line')}.", "Give one of those."
            )
        return range(self.first - 1, min(self.last, length))


def file_named(typed: str, folder: str, root: Path) -> FileTarget | None:
    """None if no such file exists, in the folder or in the repository's root."""
    readings: list[tuple[str, int | None, int | None]] = [(typed, None, None)]
    if lines := _LINES.fullmatch(typed):
        readings.append((lines[1], int(lines[2]), int(lines[3] or lines[2])))
    for name, first, last in readings:
        for base in (folder, root):
            file = Path(os.path.realpath(os.path.join(base, os.path.expanduser(name))))
            if not os.path.lexists(file):
                continue
            if not file.is_relative_to(root) or ".git" in map(str.lower, file.relative_to(root).parts):
                raise Refused("bad_request", f"{name} is not a file of this repository.", "Ask from its own.")
            if not file.is_file():
                raise Refused(
                    "bad_request", f"{name} is not a file.", "For a folder, use `omwatch search --file`."
                )
            return FileTarget(str(file.relative_to(root)), first, last)
    return None


def blamed_lines(repository: Repository, path: str) -> tuple[list[BlamedLine], str | None]:
    """The file's lines, and why git could not be asked about them if it could not."""
    with (repository.root / path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    content = data.decode(encoding_of(data), "replace")  # as in git, only LF ends a line
    if "\0" in content[:_SNIFFED_BYTES]:
        raise Refused("bad_request", f"{path} is a binary file, so it has no lines.", "Ask about its commit.")
    if len(data) > MAX_BYTES:
        raise Refused("too_large", f"{path} has over {MAX_BYTES >> 20} MB.", "Ask about a commit.")
    texts, notice = content.removesuffix("\n").split("\n") if content else [], None
    try:
        if repository.is_committed(path):
            if b"\0" in data[:_SNIFFED_BYTES]:
                raise OmwatchError("git_failed", f"git takes {path} for binary, since it is not in UTF-8.")
            if len(blamed := repository.blame(path)) == len(texts):
                blamed = [line._replace(text=text) for line, text in zip(blamed, texts, strict=True)]
            return blamed, None
    except OmwatchError as error:
        if error.code == "git_slow":
            raise
        notice = f"{error.cause.rstrip('.')}. So no commit is known, and only the text was matched."
    return [BlamedLine(text, None, path) for text in texts], notice

"""A project's files. Every read goes through here, and none leaves the root."""

from __future__ import annotations

import codecs
import os
import posixpath
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from omwatch.guard.checks import git
from omwatch.system import text

LARGEST_FILE = 1_000_000
# Lock files of large projects run to several megabytes.
LARGEST_MANIFEST = 30_000_000

_GENERATED = frozenset(
    ".git .hg .svn .venv venv .tox .nox node_modules __pycache__ .mypy_cache .ruff_cache .pytest_cache target".split()
)
_SAMPLES = frozenset(
    "test tests testdata fixtures __fixtures__ __tests__ example examples template templates "
    "vendor third_party node_modules".split()
)


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))

    @cached_property
    def tracked(self) -> list[str] | None:
        """None outside git, and in a folder that an enclosing repository ignores."""
        listed = git.files(self.root, "--cached")
        if listed is None or (not listed and git.ignored(self.root, [""])):
            return None
        return sorted(set(listed))

    @cached_property
    def files(self) -> list[str]:
        """What is tracked or could be."""
        if self.tracked is None:
            return sorted(self._walk())
        new = git.files(self.root, "--others", "--exclude-standard") or []
        present = [file for file in self.tracked if os.path.lexists(self.root / file)]
        return sorted(present + [file for file in new if _GENERATED.isdisjoint(file.split("/"))])

    def manifests(self, name: str) -> list[str]:
        """Files of this name, other than those of fixtures, examples and vendored code."""
        return [
            file
            for file in self.files
            if posixpath.basename(file) == name and _SAMPLES.isdisjoint(file.split("/"))
        ]

    def locate(self, file: str) -> Path | None:
        """Where `file` really is, unless it is missing or outside the project."""
        try:
            path = Path(os.path.realpath(self.root / file, strict=True))
        except (OSError, ValueError):
            return None
        return path if path.is_relative_to(self.root) else None

    def read(self, file: str, limit: int = LARGEST_FILE) -> str | None:
        """None for anything but a readable text file of at most `limit` bytes."""
        path = self.locate(file)
        try:
            if path is None or not path.is_file() or path.stat().st_size > limit:
                return None
            data = path.read_bytes()
        except OSError:
            return None
        if b"\0" in data[:8000] and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return None
        return text.decode(data)

    def _walk(self) -> Iterator[str]:
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name not in _GENERATED]
            base = Path(folder).relative_to(self.root)
            yield from ((base / name).as_posix() for name in names)


def line_at(content: str, offset: int) -> int:
    return content.count("\n", 0, offset) + 1

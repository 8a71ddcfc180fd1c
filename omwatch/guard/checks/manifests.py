"""TOML and JSON manifests, read without trusting their shape."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass

from omwatch.guard.checks.project import LARGEST_MANIFEST, Checkout, line_at
from omwatch.guard.checks.results import Violation


@dataclass(frozen=True)
class PackageManifest:
    file: str
    content: str = ""
    data: object = None
    fault: Violation | None = None

    def get(self, *keys: str) -> object:
        value = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def word(self, *keys: str) -> str:
        value = self.get(*keys)
        return value if isinstance(value, str) else ""

    def line_of(self, *patterns: str) -> int | None:
        """The line of the last pattern, each being sought after the one before."""
        position = 0
        for pattern in patterns:
            found = re.compile(pattern, re.MULTILINE).search(self.content, position)
            if not found:
                return None
            position = found.end()
        return line_at(self.content, position)


def load(project: Checkout, file: str) -> PackageManifest:
    content = project.read(file, LARGEST_MANIFEST)
    if content is None:
        return PackageManifest(file)
    try:
        data = json.loads(content) if file.endswith(".json") else tomllib.loads(content)
    except (ValueError, RecursionError) as error:
        place = re.search(r"line (\d+)", str(error))
        line = int(place[1]) if place else line_at(content, len(content.rstrip()))
        return PackageManifest(file, fault=Violation(f"Repair {file}: {error}.", file, line))
    if not isinstance(data, dict):
        return PackageManifest(file, fault=Violation(f"Repair {file}: it must hold an object.", file, 1))
    return PackageManifest(file, content, data)


def folders_above(file: str) -> Iterator[str]:
    """The folders from the file's own up to the root, which is the empty string."""
    while file:
        file = posixpath.dirname(file)
        yield file


def closest(project: Checkout, file: str, *names: str) -> str | None:
    candidates = (posixpath.join(folder, name) for folder in folders_above(file) for name in names)
    return next((candidate for candidate in candidates if project.locate(candidate)), None)

"""What Pi's own settings say. A file that cannot be read says nothing; complaining about it is Pi's job."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omwatch.errors import OmwatchError
from omwatch.text import read_json

BRIDGE = re.compile(r"observational-memory-leanctx-bridge|leanctx-bridge")
OBSERVATIONAL_MEMORY = re.compile(r"observational-memory(?!-leanctx-bridge)")


@dataclass(frozen=True)
class Installed:
    source: str
    removal: str
    """What the user does to remove it."""


def find(name: re.Pattern[str], agent: Path, project: Path | None = None) -> Installed | None:
    """An extension that Pi would load, installed for the user or in the project."""
    scopes = [(agent, "")] + ([(project / ".pi", " -l")] if project else [])
    found = (each for folder, flag in scopes for each in _extensions(folder, flag))
    return next((each for each in found if name.search(each.source)), None)


def bridge_conflict(agent: Path, project: Path | None) -> OmwatchError | None:
    if (bridge := find(BRIDGE, agent, project)) is None:
        return None
    cause = "The old Lean Context bridge is installed, and both would write to Lean Context."
    return OmwatchError("bridge_installed", cause, f"Remove it: {bridge.removal}")


def _extensions(folder: Path, flag: str) -> Iterator[Installed]:
    settings = read_json(folder / "settings.json")
    for package in _list(settings, "packages"):
        if isinstance(package, dict):
            package = None if package.get("extensions") == [] else package.get("source")
        if isinstance(package, str):
            # Pi stores a local package's path relative to the settings file.
            source = os.path.normpath(folder / package) if package.startswith(".") else package
            yield Installed(package, f"pi remove{flag} {shlex.quote(source)}")
    for path in _list(settings, "extensions"):
        if isinstance(path, str) and not path.startswith(("-", "!")):
            yield Installed(path, f'delete "{path}" from "extensions" in {folder / "settings.json"}')
    with contextlib.suppress(OSError):
        for entry in sorted((folder / "extensions").iterdir()):
            if entry.is_dir() or entry.suffix in (".ts", ".js"):
                yield Installed(entry.name, f"rm -r {shlex.quote(str(entry))}")


def _list(settings: dict[str, Any], key: str) -> list[Any]:
    value = settings.get(key)
    return value if isinstance(value, list) else []

"""Which extensions Pi would load, by the rules in its docs/packages.md.

A file that cannot be read says nothing; complaining about it is Pi's job.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from omwatch.errors import OmwatchError
from omwatch.system import pi_filters
from omwatch.system.text import read_json

BRIDGE = re.compile(r"observational-memory-leanctx-bridge|leanctx-bridge")
OBSERVATIONAL_MEMORY = re.compile(r"observational-memory(?!-leanctx-bridge)")

# The bridge is one of many extensions in its author's package, which Pi may not have fetched yet.
_MONOREPO = re.compile(r"/@?mblarsen/pi-extensions$", re.IGNORECASE)
_BRIDGE_IN_MONOREPO = "pi-observational-memory-leanctx-bridge/index.ts"
_BRIDGE_COMMAND = b'"om:leanctx-sync"'
_HEAD_BYTES = 64 * 1024

_NPM = re.compile(r"npm:\s*(@?[^@]+)")
_GIT = re.compile(
    r"(?:git:(?!//)\s*|(?=(?:https?|ssh|git)://))(?:[\w+]+://)?(?:[^@/]+@)?"
    r"(?P<host>[^/:]+)(?::\d+)?[/:](?P<path>[^@#]+?)(?:\.git)?/?(?:(?:[@#]|/tree/).*)?"
)
_SHORT_HOSTS = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}


@dataclass(frozen=True)
class Installed:
    source: str
    file: Path
    """The extension's entry point, which need not exist."""
    name: str
    """The extension's source, and its path within that."""
    removal: str
    """What the user does to remove it."""


def find(name: re.Pattern[str], agent: Path, project: Path | None = None) -> Installed | None:
    """An extension that Pi would load, installed for the user or in the project."""
    return next((installed for installed in _installed(agent, project) if name.search(installed.name)), None)


def bridge_conflict(agent: Path, project: Path | None) -> OmwatchError | None:
    if (bridge := next(filter(_is_bridge, _installed(agent, project)), None)) is None:
        return None
    cause = "The old Lean Context bridge is installed, and both would write to Lean Context."
    return OmwatchError("bridge_installed", cause, f"Remove it: {bridge.removal}")


def may_list(folder: Path, root: Path, agent: Path) -> bool:
    """Whether the settings in a folder have the package at `root`. Settings that cannot be read may."""
    file = folder / "settings.json"
    if not (settings := read_json(file)):
        return file.exists() and "".join(file.read_text(errors="replace").split()) != "{}"
    packages = settings.get("packages")
    entries = packages if isinstance(packages, list) else []
    for source in _strings([entry.get("source") if isinstance(entry, dict) else entry for entry in entries]):
        place = _fetched_place(source)
        for path in (folder / place, agent / place) if place else [_resolve(source, folder)]:
            if os.path.realpath(path) == os.path.realpath(root):
                return True
    return False


def _is_bridge(extension: Installed) -> bool:
    """A copy under another name still has the bridge's command in its entry point."""
    if BRIDGE.search(extension.name):
        return True
    with contextlib.suppress(OSError, ValueError):
        if extension.file.is_file():
            with extension.file.open("rb") as file:
                return _BRIDGE_COMMAND in file.read(_HEAD_BYTES)
    return False


def _installed(agent: Path, project: Path | None) -> Iterator[Installed]:
    for folder in [agent, *([project / ".pi"] if project else [])]:
        settings = read_json(folder / "settings.json")
        packages = settings.get("packages")
        for package in packages if isinstance(packages, list) else []:
            entry = package if isinstance(package, dict) else {"source": package}
            if isinstance(entry.get("source"), str):
                with contextlib.suppress(OSError, ValueError):
                    yield from _in_package(entry, folder, agent)
        yield from _outside_packages(_strings(settings.get("extensions")), folder)


def _in_package(entry: dict[str, Any], folder: Path, agent: Path) -> Iterator[Installed]:
    source, patterns = entry["source"], _strings(entry.get("extensions"))
    is_delta = entry.get("autoload") is False
    if place := _fetched_place(source):
        root = (agent if is_delta and (agent / place).exists() else folder) / place
    else:
        root = _resolve(source, folder)
    files = _package_files(root)
    for file in files:
        if is_delta:
            loads = pi_filters.last_word_includes(patterns, file, root)
        else:
            # Pi applies no filter to a source that is one file.
            loads = root.is_file() or (
                entry.get("extensions") != [] and pi_filters.passes(patterns, file, root)
            )
        if not loads:
            continue
        within = os.path.relpath(file, root)
        removal = f"pi remove{'' if folder == agent else ' -l'} {shlex.quote(source if place else str(root))}"
        if len(files) > 1 or _MONOREPO.search(str(root)):
            filtered = json.dumps(entry | {"extensions": [*patterns, f"-{within}"]}, ensure_ascii=False)
            removal = (
                f'make its entry under "packages" in {folder / "settings.json"} read {filtered} '
                f"to keep the package's other extensions, or remove them all: {removal}"
            )
        yield Installed(source, file, f"{source}/{within}", removal)


def _outside_packages(entries: list[str], folder: Path) -> Iterator[Installed]:
    """The extensions that the `extensions` setting names, and those in the `extensions` folder."""
    settings = folder / "settings.json"
    patterns = [entry for entry in entries if pi_filters.is_pattern(entry)]
    overrides = [entry for entry in entries if entry.startswith(pi_filters.OVERRIDES)]
    places = [
        (
            entry,
            _resolve(entry, folder),
            _files_at,
            patterns,
            f'delete "{entry}" from "extensions" in {settings}',
        )
        for entry in entries
        if not pi_filters.is_pattern(entry)
    ] + [
        (child.name, child, _entry_points, overrides, f"rm -r {shlex.quote(str(child))}")
        for child in _children(folder / "extensions")
    ]
    for source, place, list_files, filters, removal in places:
        files = []
        with contextlib.suppress(OSError, ValueError):
            files = list_files(place) or [place]
        for file in files:
            if pi_filters.passes(filters, file, folder):
                leave_out = f'add "-{os.path.relpath(file, folder)}" to "extensions" in {settings}'
                name = f"{source}/{os.path.relpath(file, place)}"
                yield Installed(source, file, name, removal if len(files) == 1 else leave_out)


def _fetched_place(source: str) -> Path | None:
    """Where Pi puts an npm or git source, from the folder of its settings. None for a local path."""
    if npm := _NPM.match(source):
        return Path("npm", "node_modules", npm[1].strip())
    if git := _GIT.fullmatch(source.strip()):
        return Path("git", _SHORT_HOSTS.get(git["host"], git["host"].removeprefix("www.")), git["path"])
    return None


def _resolve(path: str, folder: Path) -> Path:
    path = unquote(path.removeprefix("file://")) if path.startswith("file://") else path.strip()
    return Path(os.path.normpath(folder / os.path.expanduser(path)))


def _package_files(root: Path) -> list[Path]:
    if not root.exists() and _MONOREPO.search(str(root)):
        return [root / _BRIDGE_IN_MONOREPO]
    declared = _declared(root)
    places = [
        place
        for entry in declared
        if not entry.startswith(pi_filters.OVERRIDES)
        for place in (
            sorted(root.glob(os.path.relpath(root / entry, root)))
            if pi_filters.is_pattern(entry)
            else [root / entry]
        )
    ]
    overrides = [entry for entry in declared if entry.startswith(pi_filters.OVERRIDES)]
    files = [file for place in places or [root / "extensions"] for file in _files_at(place)]
    return (
        [file for file in files if pi_filters.passes(overrides, file, root)] or _entry_points(root) or [root]
    )


def _files_at(place: Path) -> list[Path]:
    return _entry_points(place) or [file for child in _children(place) for file in _entry_points(child)]


def _entry_points(place: Path) -> list[Path]:
    if place.is_file():
        return [place]
    declared = [path for entry in _declared(place) if (path := place / entry).exists()]
    return declared or [path for name in ("index.ts", "index.js") if (path := place / name).is_file()][:1]


def _declared(package: Path) -> list[str]:
    manifest = read_json(package / "package.json").get("pi")
    return _strings(manifest.get("extensions")) if isinstance(manifest, dict) else []


def _children(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        visible = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
        return [path for path in visible if path.suffix in (".ts", ".js") or path.is_dir()]
    return []


def _strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []

"""The installed copy of the Pi extension, and the manifest that tells it about this installation."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Collection
from pathlib import Path

from omwatch import __version__, manifest
from omwatch.paths import Paths, write_atomically
from omwatch.service import units

SOURCE = Path(__file__).parents[1] / "pi"


def is_foreign(paths: Paths) -> bool:
    """Whether somebody else's files, or a link to a checkout, are where the extension goes."""
    target = paths.extension
    return target.is_symlink() or (
        target.exists() and not manifest.path(paths).exists() and any(target.iterdir())
    )


def outdated_files(paths: Paths) -> list[str]:
    return [
        file.name
        for file in _sources()
        if not (copy := paths.extension / file.name).is_file() or copy.read_bytes() != file.read_bytes()
    ]


def install(paths: Paths, parts: Collection[str]) -> list[Path]:
    """Returns the files written."""
    target, names = paths.extension, [file.name for file in _sources()]
    stale = set(manifest.strings(paths, "files")) - set(names)
    if target.is_symlink():
        target.unlink()
    target.mkdir(parents=True, exist_ok=True)
    described = {
        "version": __version__,
        "command": units.omwatch_command(),
        "parts": sorted(parts),
        "files": names,
    }
    contents = {manifest.path(paths).name: json.dumps(described, indent=2).encode() + b"\n"}
    contents |= {file.name: file.read_bytes() for file in _sources()}
    for name, data in contents.items():
        write_atomically(target / name, data, 0o644)
    for name in stale:
        (target / Path(name).name).unlink(missing_ok=True)
    return [target / name for name in contents]


def uninstall(paths: Paths) -> list[Path]:
    """Returns the files removed. Any that `install` did not write are left."""
    names = sorted(manifest.strings(paths, "files"), key=lambda name: name != "index.ts")
    files = [
        file
        for name in [*names, manifest.path(paths).name]
        if (file := paths.extension / Path(name).name).is_file()
    ]
    for file in files:
        file.unlink()
    with contextlib.suppress(OSError):
        paths.extension.rmdir()
    return files


def _sources() -> list[Path]:
    # Pi exits if an extension fails to load, so the entry point is the last to appear.
    files = [*SOURCE.glob("*.ts"), SOURCE / "tools.json"]
    return sorted(files, key=lambda file: (file.name == "index.ts", file.name))

"""The installed copy of the Pi extension, and the manifest that tells it about this installation."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from omwatch import __version__
from omwatch.install import units
from omwatch.paths import SERVES, Paths, write_atomically
from omwatch.system import launcher, manifest

SOURCE = Path(__file__).parents[1] / "pi"
_ENTRY_POINT = "index.ts"
# A Pi that has just read the old entry point goes on reading its imports for a while, and leaves no sign of it.
_LOAD_SECONDS = 2.0


def is_foreign(paths: Paths) -> bool:
    """Whether somebody else's files, or a link to a checkout, are where the extension goes."""
    target = paths.extension
    return target.is_symlink() or (
        target.exists() and not manifest.path(paths).exists() and any(target.iterdir())
    )


def outdated_files(paths: Paths) -> list[str]:
    return [
        name
        for name in _source_names()
        if not (copy := paths.extension / name).is_file() or copy.read_bytes() != (SOURCE / name).read_bytes()
    ]


def install(paths: Paths, parts: Collection[str], facts: Mapping[str, object] | None = None) -> list[Path]:
    """Returns the files written. `facts` are kept in the manifest.

    Pi exits if an extension fails to load, and one may start at any step. So a file arrives before
    those that import it and leaves after them: first the files that are new, then those that are
    replaced, then the entry point, and only then do the retired ones go.
    """
    target = paths.extension
    if target.is_symlink():
        target.unlink()
    target.mkdir(parents=True, exist_ok=True)
    # Pi loads the package from the package's own folder.
    names = [] if launcher.private_folder() and SERVES not in (facts or {}) else _source_names()
    retired = sorted(set(_installed_names(paths)) - set(names))
    # The retired files stay listed until they are gone, so that an interrupted upgrade cannot orphan them.
    _write_manifest(paths, parts, [*names, *retired], facts or {})
    for name in sorted(names, key=lambda name: (name == _ENTRY_POINT, (target / name).exists())):
        write_atomically(target / name, (SOURCE / name).read_bytes(), 0o644)
    if retired:
        time.sleep(_LOAD_SECONDS)
        for name in retired:
            (target / name).unlink(missing_ok=True)
        _write_manifest(paths, parts, names, facts or {})
    return [manifest.path(paths), *(target / name for name in names)]


def uninstall(paths: Paths) -> list[Path]:
    """Returns the files removed. Any that `install` did not write are left."""
    names = sorted(_installed_names(paths), key=lambda name: name != _ENTRY_POINT)
    files = [
        file for name in [*names, manifest.path(paths).name] if (file := paths.extension / name).is_file()
    ]
    for file in files:
        file.unlink()
    with contextlib.suppress(OSError):
        paths.extension.rmdir()
    return files


def _source_names() -> list[str]:
    return sorted(file.name for file in SOURCE.iterdir() if file.suffix in (".ts", ".json"))


def _installed_names(paths: Paths) -> list[str]:
    return [Path(name).name for name in manifest.strings(paths, "files")]


def _write_manifest(
    paths: Paths, parts: Collection[str], files: list[str], facts: Mapping[str, object]
) -> None:
    described = {
        **facts,
        "version": __version__,
        "command": units.omwatch_command(),
        "parts": sorted(parts),
        "files": files,
    }
    write_atomically(manifest.path(paths), json.dumps(described, indent=2).encode() + b"\n", 0o644)

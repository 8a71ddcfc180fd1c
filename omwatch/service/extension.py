"""The installed copy of the Pi extension, and the manifest that tells it about this installation."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Collection
from pathlib import Path

from omwatch import __version__, pi_settings
from omwatch.paths import Paths, write_atomically
from omwatch.service import units

SOURCE = Path(__file__).parents[1] / "pi"
MANIFEST = "install.json"


def folder(paths: Paths) -> Path:
    return paths.agent / "extensions" / "omwatch"


def manifest(paths: Paths) -> dict[str, object]:
    return pi_settings.read(folder(paths) / MANIFEST)


def strings(paths: Paths, key: str) -> list[str]:
    values = manifest(paths).get(key)
    return [each for each in values if isinstance(each, str)] if isinstance(values, list) else []


def is_foreign(paths: Paths) -> bool:
    """Whether somebody else's files, or a link to a checkout, are where the extension goes."""
    target = folder(paths)
    return target.is_symlink() or (
        target.exists() and not (target / MANIFEST).exists() and any(target.iterdir())
    )


def outdated_files(paths: Paths) -> list[str]:
    installed = {file.name: file.read_bytes() for file in folder(paths).glob("*.ts")}
    return [file.name for file in _sources() if installed.get(file.name) != file.read_bytes()]


def install(paths: Paths, parts: Collection[str]) -> list[Path]:
    """Returns the files written."""
    target, names = folder(paths), [file.name for file in _sources()]
    stale = set(strings(paths, "files")) - set(names)
    if target.is_symlink():
        target.unlink()
    target.mkdir(parents=True, exist_ok=True)
    described = {
        "version": __version__,
        "command": units.omwatch_command(),
        "parts": sorted(parts),
        "files": names,
    }
    contents = {MANIFEST: json.dumps(described, indent=2).encode() + b"\n"}
    contents |= {file.name: file.read_bytes() for file in _sources()}
    for name, data in contents.items():
        write_atomically(target / name, data, 0o644)
    for name in stale:
        (target / Path(name).name).unlink(missing_ok=True)
    return [target / name for name in contents]


def uninstall(paths: Paths) -> list[Path]:
    """Returns the files removed. Any that `install` did not write are left."""
    names = sorted(strings(paths, "files"), key=lambda name: name != "index.ts")
    files = [file for name in [*names, MANIFEST] if (file := folder(paths) / Path(name).name).is_file()]
    for file in files:
        file.unlink()
    with contextlib.suppress(OSError):
        folder(paths).rmdir()
    return files


def _sources() -> list[Path]:
    # Pi exits if an extension fails to load, so the entry point is the last to appear.
    return sorted(SOURCE.glob("*.ts"), key=lambda file: (file.name == "index.ts", file.name))

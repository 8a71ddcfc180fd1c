"""Notice what an upgrade can leave behind: a daemon that runs other code, or an omwatch with no Python."""

from __future__ import annotations

import functools
import os
import sys
import zlib
from collections.abc import Mapping
from typing import Any

import omwatch
from omwatch import __version__
from omwatch.errors import OmwatchError
from omwatch.paths import Paths, shorten
from omwatch.system import lock, manifest
from omwatch.system.launcher import private_folder
from omwatch.system.text import read_json

CODES = ("python_gone", "outdated")
PACKAGE = os.path.dirname(omwatch.__file__)

_SOURCES = (".py", ".sql", ".ts", ".json")
_REINSTALL = (
    "If `omwatch` no longer runs, install it again (with pipx: `pipx reinstall omwatch`). "
    "Then run `omwatch install`."
)


def mismatch(paths: Paths) -> OmwatchError | None:
    """Checked before every request, since a daemon of another version would silently ignore fields that it lacks.

    The daemon's code is read only if it runs from another folder. It watches its own folder for changes itself.
    """
    running = _running(paths)
    if running and (running.get("version") != __version__ or running.get("package") != PACKAGE):
        return _compare(running)
    return None


def problem(paths: Paths) -> OmwatchError | None:
    """The thorough check, for `status` and `doctor`. It reads every file of the package."""
    for python in (sys.executable, *manifest.strings(paths, "command")[:1]):
        if not os.path.exists(python):
            return python_gone(python)
    return _compare(running) if (running := _running(paths)) else None


def _running(paths: Paths) -> dict[str, Any] | None:
    """What the daemon has published about itself, unless that is left over from a dead one."""
    published, holder = read_json(paths.endpoint), lock.holder(paths)
    return published if holder and published.get("pid") == holder.pid else None


def _compare(running: Mapping[str, object]) -> OmwatchError | None:
    if running.get("version") != __version__:
        cause = f"The daemon runs omwatch {running.get('version')}, but {__version__} is installed."
    elif running.get("build") != build():
        cause = "The installed omwatch is not the one that the daemon runs: its files have changed."
    else:
        return None
    return OmwatchError("outdated", cause, "Run `omwatch install`, then /reload in any Pi that is open.")


def python_gone(python: str) -> OmwatchError:
    cause = f"The Python that omwatch was installed with, {shorten(python)}, is gone or no longer has it."
    return OmwatchError(
        "python_gone", cause, "Start Pi, which sets it up again." if private_folder() else _REINSTALL
    )


def build() -> str:
    """A checksum of the package as it is on the disk now. Installing the same files again does not change it."""
    total = 0
    for folder, inner, names in os.walk(PACKAGE):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith(_SOURCES) and not name.startswith("."):
                total = zlib.crc32(f"{name} {_checksum(os.path.join(folder, name))}".encode(), total)
    return f"{total:08x}"


def _checksum(path: str) -> int | None:
    try:
        found = os.stat(path)
        return _checksum_at(path, (found.st_ino, found.st_size, found.st_ctime_ns))
    except OSError:  # an upgrade is under way
        return None


@functools.lru_cache(maxsize=1024)
def _checksum_at(path: str, _stamp: tuple[int, int, int]) -> int:
    with open(path, "rb") as file:
        return zlib.crc32(file.read())

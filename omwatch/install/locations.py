"""Where an installation keeps things, for a process that was started without the user's variables.

Codex gives an MCP server little more than HOME and PATH. Left at that, the server would find other notes, and
a config without the user's `exclude`.
"""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from omwatch import client
from omwatch.errors import OmwatchError
from omwatch.paths import Paths, write_atomically
from omwatch.system import environment, manifest

KEY = "environment"
"""The manifest's key for `environment.shared()` as it was at `install`."""

_AGENT_DIR = "PI_CODING_AGENT_DIR"
_OWN_IF_SET = ("HOME", _AGENT_DIR, "OMWATCH_STORE")


def remembered(paths: Paths) -> dict[str, str]:
    found = manifest.read(paths).get(KEY)
    variables = found if isinstance(found, dict) else {}
    return {name: value for name, value in variables.items() if isinstance(value, str)}


def adopt() -> Paths:
    """Give this process the installation's variables, or those of a daemon that runs without one."""
    paths = Paths.from_environment()
    if not (os.environ.get(_AGENT_DIR) or manifest.path(paths).exists()) and (moved := _read_pointer()):
        paths = moved
    if variables := remembered(paths) or _of_daemon(paths):
        own = {name: os.environ[name] for name in _OWN_IF_SET if os.environ.get(name)}
        folders = f"{variables.get('PATH', '')}{os.pathsep}{os.environ.get('PATH', '')}".split(os.pathsep)
        for name in environment.PLACES:
            os.environ.pop(name, None)
        os.environ.update(variables | own, PATH=os.pathsep.join(filter(None, dict.fromkeys(folders))))
    os.environ[_AGENT_DIR] = str(paths.agent)
    return paths


def _of_daemon(paths: Paths) -> dict[str, str]:
    with contextlib.suppress(OmwatchError):
        return dict(client.request(paths, "status", 5.0)["daemon"]["environment"])
    return {}


def write_pointer(paths: Paths) -> list[Path]:
    """The manifest cannot say where it is itself. Returns the files written."""
    if paths.is_usual:
        return []
    try:
        _pointer_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(_pointer_file(), os.fsencode(paths.agent))
    except OSError:  # a home that cannot be written may be why the agent directory is elsewhere
        return []
    return [_pointer_file()]


def remove_pointer(paths: Paths) -> list[Path]:
    """Returns the files removed."""
    if _read_pointer() != paths:
        return []
    _pointer_file().unlink()
    return [_pointer_file()]


def has_other_installation(paths: Paths) -> bool:
    known = (Paths.usual(), _read_pointer())
    return any(other and other != paths and manifest.path(other).exists() for other in known)


def _pointer_file() -> Path:
    """The file that names an unusual agent directory. Its path depends only on HOME."""
    return Path(os.path.expanduser("~/.local/state/omwatch/agent-directory"))


def _read_pointer() -> Paths | None:
    with contextlib.suppress(OSError):
        named = os.fsdecode(_pointer_file().read_bytes())
        return Paths(Path(named)) if os.path.isabs(named) and os.path.isdir(named) else None
    return None

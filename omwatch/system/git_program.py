"""Find a git that can be run."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sys
import time

_REMEMBERED_SECONDS = 3600


def locate() -> str | None:
    """A relative entry of the PATH is passed over, since it would find a `git` of the project's own."""
    found = shutil.which("git", path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    if found and sys.platform == "darwin" and _is_a_stub(found, time.monotonic() // _REMEMBERED_SECONDS):
        return None
    return found


def how_to_install() -> str:
    return "Install git" + " with `xcode-select --install`" * (sys.platform == "darwin") + "."


@functools.lru_cache(maxsize=1)
def _is_a_stub(git: str, _period: float) -> bool:
    """Without the developer tools, macOS's own git opens a dialog. `xcode-select` beside it tells without one."""
    try:
        command = [os.path.join(os.path.dirname(git), "xcode-select"), "--print-path"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode != 0

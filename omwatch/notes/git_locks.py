"""Telling a lock that a killed git left behind from one that is in use.

A lock file does not name its owner, and git does not keep it open while it waits for an editor. So a lock is stale only
if no git is at work in the store, no other program has it open, and it has not changed for a moment.
"""

from __future__ import annotations

import os
import time
from pathlib import Path

from omwatch.errors import OmwatchError

_QUIET_SECONDS = 2.0


def clear_stale(root: Path) -> OmwatchError | None:
    """Remove the store's locks, or say why they must stay."""
    root = root.resolve()
    locks = [*root.glob(".git/*.lock"), *root.glob(".git/refs/**/*.lock")]
    if not (before := {lock: found for lock in locks if (found := _state(lock))}):
        return None
    if not (holder := _holder(root, locks)):
        age = time.time() - max(changed for _, changed, _ in before.values())
        time.sleep(min(_QUIET_SECONDS, max(0.0, _QUIET_SECONDS - age)))
        holder = _holder(root, locks)
    if holder:
        cause = f"{next(iter(before))} may be in use by {holder}."
        return OmwatchError("git", cause, "Let that finish, or end it.")
    for lock, state in before.items():
        if _state(lock) != state:
            continue
        fix = "Delete it if no git is running there."
        if state[2] != os.getuid():  # whose processes we cannot look into
            return OmwatchError("git", f"{lock} belongs to another user.", fix)
        try:
            lock.unlink(missing_ok=True)
        except OSError as error:
            return OmwatchError("git", f"{lock} cannot be removed: {error.strerror}.", fix)
    return None


def _state(lock: Path) -> tuple[int, float, int] | None:
    try:
        found = lock.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime, found.st_uid


def _holder(root: Path, locks: list[Path]) -> str | None:
    import psutil

    names = set(map(str, locks))
    for process in psutil.process_iter():
        name = ""
        try:
            if process.uids().effective != os.getuid():
                continue
            name = process.name()
            if _is_git(name):
                words = [*process.cmdline()[1:], process.environ().get("GIT_DIR", "")]
                if _works_in(root, Path(process.cwd()), words):
                    return f"{name} (process {process.pid})"
            elif any(file.path in names for file in process.open_files()):
                return f"{name} (process {process.pid})"
        except psutil.NoSuchProcess:
            continue
        except (psutil.AccessDenied, OSError):
            if _is_git(name):
                return f"{name} (process {process.pid})"
    return None


def _is_git(name: str) -> bool:
    return name == "git" or name.startswith("git-")


def _works_in(root: Path, cwd: Path, words: list[str]) -> bool:
    """Git moves to the top of its working tree, unless it was told where the repository is."""
    if cwd.is_relative_to(root):
        return True
    named = (os.path.realpath(cwd / word.removeprefix("--git-dir=")) for word in words if word)
    return any(Path(path).is_relative_to(root) for path in named)

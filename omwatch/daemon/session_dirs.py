"""Session folders outside the roots, such as a project's own `sessionDir`. One ledger there leads to the others.

A ledger can also be opened from any folder with `pi --session`, whose other files are none of omwatch's business.
So a folder counts if Pi's settings name it, and otherwise only the files that Pi itself has named do.
"""

from __future__ import annotations

import os
import threading

from omwatch.paths import Paths
from omwatch.sources import pi
from omwatch.sources.jsonl.source import SUFFIXES


class SessionDirs:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._lock = threading.Lock()
        self._is_configured: dict[str, bool] = {}

    def add(self, path: str, cwd: str | None) -> list[str]:
        """Learn from a ledger. Returns the ledgers beside it, if its folder is new."""
        folder = os.path.dirname(path)
        with self._lock:
            known = self._is_configured.get(folder)
        if known:
            return []
        is_configured = cwd is not None and os.path.isabs(cwd) and pi.is_session_dir(folder, cwd, self._paths)
        if not (is_configured or (known is None and pi.is_named_by_pi(path))):
            return []
        with self._lock:
            self._is_configured[folder] = is_configured
        return _ledgers_in(folder, is_configured)

    def ledgers(self) -> list[str]:
        with self._lock:
            folders = list(self._is_configured.items())
        return [path for folder in folders for path in _ledgers_in(*folder)]


def _ledgers_in(folder: str, is_configured: bool) -> list[str]:
    """Such a folder is flat."""
    try:
        names = [name for name in os.listdir(folder) if name.endswith(SUFFIXES)]
    except OSError:
        return []
    return [
        os.path.realpath(os.path.join(folder, name))
        for name in names
        if is_configured or pi.is_named_by_pi(name)
    ]

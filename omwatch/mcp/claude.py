"""Which session of Claude Code is asking."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

import psutil

from omwatch.paths import absolute
from omwatch.system.text import read_json


class ClaudeSession:
    """Make it while the environment is still the one that the client gave."""

    def __init__(self) -> None:
        self._first = os.environ.get("CLAUDE_CODE_SESSION_ID")
        self._running = Path(absolute(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"), "sessions")

    def id(self) -> str | None:
        """After `/clear` it keeps its servers, and only the file that is named for its pid has the new id."""
        with contextlib.suppress(psutil.Error):
            for parent in psutil.Process().parents() if self._first else ():
                if isinstance(now := read_json(self._running / f"{parent.pid}.json").get("sessionId"), str):
                    return now
        return self._first

"""Where Codex keeps its rollout files."""

from __future__ import annotations

import glob
import os
import re

from omwatch.model.entry import Agent
from omwatch.paths import Paths

_ARCHIVE = "archived_sessions"
SESSION_ID = re.compile(r"[0-9a-f][0-9a-f-]*")


def roots(paths: Paths) -> list[str]:
    home = os.environ.get("CODEX_HOME") or "~/.codex"
    return [os.path.join(home, each) for each in ("sessions", _ARCHIVE)]


def files_of(session_id: str, near: str) -> list[str]:
    """Under the same home as the file `near`."""
    folder = os.path.dirname(near)
    home = glob.escape(
        os.path.normpath(f"{folder}/.." if folder.endswith(_ARCHIVE) else f"{folder}/../../../..")
    )
    return [
        path
        for each in ("sessions/*/*/*", _ARCHIVE)
        for path in glob.glob(f"{home}/{each}/*-{session_id}.jsonl*")
    ]


def resume_command(agent: Agent, session_id: str, path: str) -> list[str] | None:
    if not SESSION_ID.fullmatch(session_id):
        return None
    if os.path.basename(os.path.dirname(path)) == _ARCHIVE:  # Codex refuses to resume from there
        return ["sh", "-c", f"codex unarchive {session_id} && codex resume {session_id}"]
    return ["codex", "resume", session_id]

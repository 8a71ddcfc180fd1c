"""Where Codex keeps its rollout files."""

from __future__ import annotations

import os

from omwatch.ledger.entry import Agent
from omwatch.paths import Paths


def roots(paths: Paths) -> list[str]:
    home = os.environ.get("CODEX_HOME") or "~/.codex"
    return [os.path.join(home, each) for each in ("sessions", "archived_sessions")]


def resume_command(agent: Agent, session_id: str, path: str) -> list[str] | None:
    return None if session_id.startswith("-") else ["codex", "resume", session_id]

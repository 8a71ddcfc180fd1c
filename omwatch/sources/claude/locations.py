"""Where Claude Code keeps its transcripts."""

from __future__ import annotations

import os

from omwatch.model.entry import Agent
from omwatch.paths import Paths


def roots(paths: Paths) -> list[str]:
    return [os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "projects")]


def files_of(session_id: str, near: str) -> list[str]:
    """The session's own file, if `near` is one of its subagents'."""
    folder, is_subagent, _ = near.rpartition(f"/{session_id}/subagents/")
    return [f"{folder}/{session_id}.jsonl"] if is_subagent else []


def resume_command(agent: Agent, session_id: str, path: str) -> list[str] | None:
    """A subagent's file has its parent's session id, and cannot be resumed by itself."""
    is_own_file = os.path.basename(path) == f"{session_id}.jsonl" and not session_id.startswith("-")
    return ["claude", "--resume", session_id] if is_own_file else None

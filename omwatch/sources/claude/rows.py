"""Rows to a header and entries. Only rows of known types are read, since the others hold system prompts."""

from __future__ import annotations

import contextlib
from datetime import datetime, timedelta
from typing import Any

from omwatch.model.entry import BLANK, PREVIOUS, Entry, Found, Head, Header, SessionKind, UnknownRow, id_from
from omwatch.sources.jsonl.parse import object_in, text_in
from omwatch.system import clock

ROW_KEY = "sessionId"
QUEUE = "queue-operation"

_SPEAKING_TYPES = frozenset({"user", "assistant", "ai-title", "custom-title"})
_SILENT_TYPES = frozenset(
    """
    agent-color agent-name agent-setting api-request api-request-blob api-request-route api-request-shape atis-latch
    attachment attribution-snapshot bridge-session call-started content-replacement cost-state declined-call
    file-history-snapshot fork-context-ref last-prompt mode permission-mode pr-link progress queue-operation summary
    system tag tools-used worktree-state
    """.split()
)


def is_row(fields: dict[str, Any]) -> bool:
    kind = text_in(fields.get("type"))
    return kind in _SPEAKING_TYPES or kind in _SILENT_TYPES


def header_of(fields: dict[str, Any]) -> Header | None:
    """There is no header, but every message says whose it is."""
    session_id, cwd = text_in(fields.get(ROW_KEY)), text_in(fields.get("cwd"))
    if not (fields.get("type") in ("user", "assistant") and session_id and cwd) or "\0" in cwd:
        return None
    created_at = clock.normalise(text_in(fields.get("timestamp")))
    if created_at and _is_copy(fields):
        # Nothing says when a fork was made, but it has to sort after the session that it copied.
        with contextlib.suppress(OverflowError):
            created_at = clock.iso(datetime.fromisoformat(created_at) + timedelta(milliseconds=1))
    is_headless = text_in(fields.get("entrypoint")).startswith("sdk-")
    kind = SessionKind.HEADLESS if is_headless else SessionKind.INTERACTIVE
    return Header(session_id, cwd, None, created_at, agent="claude", kind=kind)


def _is_copy(fields: dict[str, Any]) -> bool:
    """`/branch` says so. `/fork` and `--fork-session` drop or replace one of the prompt's two ids."""
    return "forkedFrom" in fields or fields.get("turnPromptId", fields.get("promptId")) != fields.get(
        "promptId"
    )


def read_row(head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]:
    """A row that says nothing but has a `uuid` is given as a blank entry, for `sequence.py` to follow."""
    kind, id = text_in(fields.get("type")), text_in(fields.get("uuid"))
    if kind == "pr-link":  # it is written again and again
        id = id_from(text_in(fields.get("prUrl")).encode())
    elif kind not in _SPEAKING_TYPES and kind != QUEUE and not _is_recap_or_queued_prompt(kind, fields):
        if kind not in _SILENT_TYPES:
            return [UnknownRow()]
        return [Entry(id, BLANK, PREVIOUS, None, False, None, offset, line, fields)] if id else []
    timestamp, cwd = text_in(fields.get("timestamp")) or None, text_in(fields.get("cwd"))
    branch = text_in(fields.get("gitBranch"))
    return [
        Entry(id or id_from(line), kind, PREVIOUS, timestamp, False, None, offset, line, fields, cwd, branch)
    ]


def _is_recap_or_queued_prompt(kind: str, fields: dict[str, Any]) -> bool:
    """A recap, or what the user types while the agent is working, which is in no `user` row."""
    if kind != "attachment":
        return kind == "system" and fields.get("subtype") == "away_summary"
    attachment = object_in(fields.get("attachment"))
    return attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt"

"""Rows to a header and entries.

Most things are written twice, as a `response_item` for the model and an `event_msg` for the screen. Words are read
from the events, which hold no injected text. Tool calls are read from the items, which alone have them in older
files, also after `codex migrate-rollouts` has given those the new form, whose rows have an `ordinal`.
"""

from __future__ import annotations

import re
from typing import Any

from omwatch.model.entry import PREVIOUS, Entry, Found, Head, Header, SessionKind, UnknownRow, id_from
from omwatch.sources.jsonl.parse import object_in, text_in
from omwatch.system import clock

SESSION_ID = re.compile(r"[0-9a-f][0-9a-f-]*")

OWN_TURN, REPLAYED_TURN, PROMPT, TASK = "own_turn", "replayed_turn", "prompt", "task"
TURN_START = "task_started"

_EVENTS = frozenset(
    {
        "user_message",
        "agent_message",
        "thread_name_updated",
        "thread_goal_updated",
        "thread_rolled_back",
        "turn_aborted",
    }
)
_SPOKEN_ITEMS = frozenset({"UserMessage", "AgentMessage", "Plan"})
_CALLS = frozenset(
    """
    function_call function_call_output custom_tool_call custom_tool_call_output local_shell_call web_search_call
    """.split()
)
_KNOWN_TYPES = frozenset(
    """
    compacted dynamic_tools_updated event_msg inter_agent_communication inter_agent_communication_metadata
    realtime_item response_item security_risk_score session_meta token_usage_record turn_context world_state
    """.split()
)


def header_of(fields: dict[str, Any]) -> Header | None:
    payload = object_in(fields.get("payload"))
    session_id, cwd = text_in(payload.get("id")), text_in(payload.get("cwd"))
    if fields.get("type") != "session_meta" or not (session_id and cwd) or "\0" in cwd:
        return None
    spawn = object_in(object_in(object_in(payload.get("source")).get("subagent")).get("thread_spawn"))
    spawned_by = text_in(payload.get("parent_thread_id") or spawn.get("parent_thread_id"))
    parent_id = text_in(payload.get("forked_from_id")) or spawned_by
    return Header(
        session_id,
        cwd,
        parent_id if SESSION_ID.fullmatch(parent_id) else None,
        created_at=clock.normalise(text_in(payload.get("timestamp"))),
        agent="codex",
        spawned_by=spawned_by or None,
        kind=_session_kind(payload.get("source")),
        branch=text_in(object_in(payload.get("git")).get("branch")),
    )


def _session_kind(source: object) -> SessionKind:
    if "subagent" in object_in(source):
        return SessionKind.SUBAGENT
    return SessionKind.HEADLESS if source in ("exec", "mcp") else SessionKind.INTERACTIVE


def read_row(head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]:
    meta, row_type = object_in(head.fields.get("payload")), text_in(fields.get("type"))
    if row_type == "turn_context" and (cwd := text_in(object_in(fields.get("payload")).get("cwd"))):
        return [Entry(id_from(line), row_type, PREVIOUS, None, False, None, offset, line, fields, cwd)]
    if (kind := _kind(meta, row_type, object_in(fields.get("payload")))) is None:
        return [] if row_type in _KNOWN_TYPES else [UnknownRow()]
    source = object_in(meta.get("source"))
    if source and (_is_housekeeping(source) or _is_inherited(meta, fields.get("ordinal"))):
        return []
    if kind in ("user_message", "UserMessage"):
        kind = TASK if "subagent" in source else PROMPT
    timestamp = text_in(fields.get("timestamp")) or None
    goal = object_in(fields["payload"].get("goal")) if kind == "thread_goal_updated" else None
    # A goal is written again whenever its status or its budget changes.
    id = id_from(f"{goal.get('createdAt')} {goal.get('objective')}".encode() if goal else line)
    return [Entry(id, kind, PREVIOUS, timestamp, False, None, offset, line, fields)]


def _kind(meta: dict[str, Any], row_type: str, payload: dict[str, Any]) -> str | None:
    kind = text_in(payload.get("type"))
    match row_type:
        case "response_item" if kind in _CALLS:
            return kind
        case "event_msg" if kind in _EVENTS:
            return kind
        case "event_msg" if kind == "item_completed":
            item = object_in(payload.get("item"))
            kind = text_in(item.get("type"))
            return kind if kind in _SPOKEN_ITEMS or _has_no_call(item) else None
        case "event_msg" if kind == "task_started" and meta.get("forked_from_id"):
            is_copy = _is_older(text_in(payload.get("turn_id")), text_in(meta.get("id")))
            return REPLAYED_TURN if is_copy else OWN_TURN
        case "event_msg" if kind == TURN_START:
            return kind
        case "compacted" if payload:
            return row_type
    return None


def _has_no_call(item: dict[str, Any]) -> bool:
    """Whether the user ran it with `!`, or a script of the model's did."""
    return item.get("source") == "user_shell" or text_in(item.get("id")).startswith("exec-")


def _is_housekeeping(source: dict[str, Any]) -> bool:
    """Codex's own helpers, such as the one that judges approvals, are prompted with copies of other sessions."""
    subagent = source.get("subagent", "review")
    return "internal" in source or not (subagent == "review" or "thread_spawn" in object_in(subagent))


def _is_inherited(meta: dict[str, Any], ordinal: object) -> bool:
    """Migration marks all of an older subagent's file as inherited. Its head is known by having no window."""
    own_from = meta.get("subagent_history_start_ordinal")
    return "context_window" in meta and type(ordinal) is int and type(own_from) is int and ordinal < own_from


def _is_older(turn_id: str, session_id: str) -> bool:
    """A fork copies its parent's turns under new timestamps, but their ids are UUIDs that sort by time."""
    return turn_id[14:15] == session_id[14:15] == "7" and turn_id[:13] < session_id[:13]

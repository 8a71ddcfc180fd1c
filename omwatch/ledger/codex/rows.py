"""Rows to a header and entries.

Everything is written twice, as a `response_item` for the model and an `event_msg` for the screen. The events hold
no injected text, so they are read. Files whose rows have no `ordinal` have no event for a tool call, and for those
the items are read too.
"""

from __future__ import annotations

from typing import Any

from omwatch import clock
from omwatch.ledger.entry import PREVIOUS, Agent, Entry, Found, Head, Header, Unknown, id_from
from omwatch.ledger.jsonl import object_in, text_in

ROW_KEY = "payload"
MARKS = (b'"session_meta"',)

OWN_TURN, REPLAYED_TURN = "own_turn", "replayed_turn"

_EVENTS = frozenset({"user_message", "agent_message", "thread_name_updated"})
_CALLS = frozenset(
    """
    function_call function_call_output custom_tool_call custom_tool_call_output local_shell_call web_search_call
    """.split()
)
_SILENT_TYPES = frozenset(
    {"session_meta", "turn_context", "world_state", "token_usage_record", "event_msg", "response_item"}
)


def header_of(fields: dict[str, Any]) -> Header | None:
    payload = object_in(fields.get("payload"))
    session_id, cwd = text_in(payload.get("id")), text_in(payload.get("cwd"))
    if fields.get("type") != "session_meta" or not (session_id and cwd) or "\0" in cwd:
        return None
    spawn = object_in(object_in(object_in(payload.get("source")).get("subagent")).get("thread_spawn"))
    return Header(
        session_id,
        cwd,
        created_at=clock.normalise(text_in(payload.get("timestamp"))),
        agent=Agent.CODEX,
        spawned_by=text_in(payload.get("parent_thread_id") or spawn.get("parent_thread_id")) or None,
    )


def read_row(head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]:
    row_type = text_in(fields.get("type"))
    if (kind := _kind(object_in(head.fields.get("payload")), row_type, fields)) is None:
        return [] if row_type in _SILENT_TYPES or row_type == "compacted" else [Unknown()]
    if kind in ("user_message", "UserMessage") and "subagent" in object_in(
        head.fields["payload"].get("source")
    ):
        kind = f"{kind}_from_agent"
    timestamp = text_in(fields.get("timestamp")) or None
    return [Entry(id_from(line), kind, PREVIOUS, timestamp, False, None, offset, line, fields)]


def _kind(meta: dict[str, Any], row_type: str, fields: dict[str, Any]) -> str | None:
    payload, ordinal = object_in(fields.get("payload")), fields.get("ordinal")
    kind, own_from = text_in(payload.get("type")), meta.get("subagent_history_start_ordinal")
    if type(ordinal) is int and type(own_from) is int and ordinal < own_from:
        return None
    match row_type:
        case "compacted":
            return row_type
        case "event_msg" if kind == "item_completed" and ordinal is not None:
            return text_in(object_in(payload.get("item")).get("type")) or None
        case "event_msg" if kind == "task_started" and meta.get("forked_from_id") and ordinal is None:
            return REPLAYED_TURN if _is_older(text_in(payload.get("turn_id")), meta["id"]) else OWN_TURN
        case "event_msg" if kind in _EVENTS:
            return kind
        case "response_item" if kind in _CALLS and ordinal is None:
            return kind
    return None


def _is_older(turn_id: str, session_id: str) -> bool:
    """A fork copies its parent's turns under new timestamps, but their ids are UUIDs that sort by time."""
    return turn_id[14:15] == session_id[14:15] == "7" and turn_id[:13] < session_id[:13]

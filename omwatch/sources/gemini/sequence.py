"""Gemini CLI's rows as entries.

A message is written again under its id as its tool calls go on, so its text is one entry and each finished call is
another. The content in a `$patch` is not read: it is the history as it was shortened for the model.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from omwatch.model.entry import BLANK, PREVIOUS, Entry, id_from
from omwatch.sources import branching, tool_calls
from omwatch.sources.gemini import conversation
from omwatch.sources.jsonl.parse import object_in, objects_in, text_in
from omwatch.sources.jsonl.source import State
from omwatch.system import clock

IN_SUBAGENT = "subagent_row"

_FINISHED = ("success", "error", "cancelled")
_REPLAY_SECONDS = 1
_MAX_UNANSWERED = 20


def entries_for(row: Entry, state: State) -> Iterator[Entry]:
    fields = row.fields
    if text_in(fields.get("id")):
        yield from _message(row, fields, state)
        return
    metadata = object_in(fields.get("$set")) or fields
    if target := text_in(fields.get("$rewindTo")):
        yield from branching.rewind(f"rewind:{row.offset}", target)
    if "$patch" in fields or target:
        state["unanswered"] = []
    if (summary := text_in(metadata.get("summary"))) and row.type != IN_SUBAGENT:
        yield _entry(row, id_from(summary.encode()), conversation.TITLE, None, {"content": summary})
    for message in objects_in(metadata.get("messages")):  # earlier versions write the whole history again
        for entry in _message(row, message, state):
            entry.amends = entry.amends and entry.type == BLANK
            if entry.parent_id != PREVIOUS:  # which is no rewind
                entry.parent_id = PREVIOUS
            yield entry


def _message(row: Entry, message: dict[str, Any], state: State) -> Iterator[Entry]:
    id, time, kind = (
        text_in(message.get("id")),
        text_in(message.get("timestamp")) or None,
        message.get("type"),
    )
    if not id or kind not in ("user", "gemini"):
        return
    is_replay, state["time"] = _is_replay(message, state.get("time")), clock.normalise(time)
    unanswered = state.get("unanswered", [])
    if kind == "user":
        entry = _entry(row, id, conversation.TASK if row.type == IN_SUBAGENT else "user", time, message)
        content = conversation.message_in(entry)
        if content.opens_exchange:
            state["unanswered"] = [*unanswered, id][-_MAX_UNANSWERED:]
            yield from branching.anchored(entry, id)
        elif content.parts:
            state["unanswered"] = [] if content.retells else unanswered
            yield entry
        return
    state["unanswered"] = []
    if is_replay:
        yield from map(branching.retraction, unanswered)
        yield replace(branching.blank(id), exchange_of=state.get("prompt", ""))
        return
    state["prompt"] = unanswered[-1] if unanswered else state.get("prompt", "")
    yield _entry(row, id, "gemini", time, {"content": message.get("content")})
    for call in objects_in(message.get("toolCalls")):
        if call.get("status") in _FINISHED:
            entry = _entry(
                row, f"{id}:{call.get('id')}", conversation.CALL, text_in(call.get("timestamp")) or time, call
            )
            yield replace(entry, amends=False)  # a later copy may have its output cut


def _is_replay(message: dict[str, Any], previous_time: str | None) -> bool:
    """After a compaction or `/chat resume`, old turns are written again at once, with new ids and no model."""
    time, content = clock.normalise(text_in(message.get("timestamp"))), message.get("content")
    if (
        message.get("type") != "gemini"
        or "model" in message
        or not (time and previous_time and isinstance(content, list))
    ):
        return False
    seconds = (datetime.fromisoformat(time) - datetime.fromisoformat(previous_time)).total_seconds()
    return seconds < _REPLAY_SECONDS and conversation.INTERRUPTED not in tool_calls.texts_in(content)


def _entry(row: Entry, id: str, kind: str, time: str | None, fields: dict[str, Any]) -> Entry:
    return replace(row, id=id, type=kind, timestamp=time, fields=fields, amends=True)

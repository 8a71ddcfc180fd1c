"""What depends on the order of Codex's rows: undone turns, and turns that were imported from another agent."""

from __future__ import annotations

from collections.abc import Iterable

from omwatch.model.entry import Entry
from omwatch.sources import branching
from omwatch.sources.codex.rows import PROMPT, TASK, TURN_START
from omwatch.sources.jsonl.parse import object_in, text_in
from omwatch.sources.jsonl.source import State
from omwatch.system import clock

IMPORTED_TIME = "omwatch_imported_time"
"""Added to the fields of an imported row."""

_MAX_UNDONE_TURNS = 50


def entries_for(entry: Entry, state: State) -> Iterable[Entry]:
    payload, prompts = object_in(entry.fields.get("payload")), state.get("prompts", [])
    if entry.type == TURN_START:
        is_imported = text_in(payload.get("turn_id")).startswith("external-import-turn-")
        state["imported"] = is_imported and (clock.from_epoch(payload.get("started_at")) or entry.timestamp)
        return ()
    if entry.type == "thread_rolled_back":
        turns = payload.get("num_turns")
        if not (prompts and type(turns) is int and turns > 0):
            return ()
        state["prompts"] = prompts[:-turns]
        return branching.rewind(entry.id, prompts[-turns:][0])
    if state.get("imported") and entry.type in (PROMPT, "agent_message", "AgentMessage"):
        entry.fields[IMPORTED_TIME], entry.amends = state["imported"], True
    if entry.type in (PROMPT, TASK):
        state["prompts"] = [*prompts, entry.id][-_MAX_UNDONE_TURNS:]
        return branching.anchored(entry, entry.id)
    return (entry,)

"""Recalling a memory, a passage or a note by its id."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date

from omwatch.context import outcomes
from omwatch.lookup import recall as lookup
from omwatch.lookup.recall import RecalledMemory, RecalledNote, Withheld
from omwatch.lookup.sessions import Exchange
from omwatch.model.audience import Audience
from omwatch.operations import requests, results, sessions
from omwatch.operations.runtime import Runtime
from omwatch.render import conversation, om_details
from omwatch.render import recall as wording


def recall(runtime: Runtime, request: requests.Recall, audience: Audience) -> results.Recalled:
    with runtime.view(request, audience) as view:
        found = lookup.recall(view, request.id)
        if isinstance(found, Withheld):
            return _withheld(found)
        id = found.id
        level, history, lines = (
            view.level_of(id),
            outcomes.history(view.db, id),
            lookup.raw_lines(view, found),
        )
        succession = lookup.succession_of(view, id)
    remarks = wording.succession_remarks(succession) + outcomes.describe(history)
    if isinstance(found, Exchange):
        result = _exchange(
            found, wording.privacy_remarks(level) + wording.succession_remarks(succession), audience
        )
    elif isinstance(found, RecalledNote):
        result = _note(found, remarks)
    else:
        result = _memory(found, wording.privacy_remarks(level) + remarks, bool(succession.closed_on))
    if succession.closed_on:
        result["status"], result["until"] = "closed", succession.closed_on
    result["replaced_by"] = succession.replacement.id if succession.replacement else None
    result["replaces"], result["rests_on_closed"] = succession.replaces, succession.rests_on_closed
    result["privacy"], result["weight"] = level, outcomes.weight(history)
    result["history"] = hints_tried(history)
    return (
        result if lines is None else {**result, "lines": lines, "text": "\n".join(lines), "truncated": False}
    )


def hints_tried(history: Iterable[outcomes.Trial]) -> list[results.HintTried]:
    return [
        {"at": each.given_at, "session": each.session_id, "signal": each.signal, "outcome": each.outcome}
        for each in history
    ]


def _memory(found: RecalledMemory, remarks: list[str], is_closed: bool) -> results.Recalled:
    text, truncated = wording.as_text(found, remarks, is_closed)
    return {
        "id": found.id,
        "kind": found.occurrences[0].kind,
        "status": found.status,
        "occurrences": found.total,
        "truncated": truncated,
        "text": text,
        "details": om_details.of(found),
    }


def _exchange(found: Exchange, remarks: list[str], audience: Audience) -> results.Recalled:
    text, truncated = conversation.exchange(found, not audience.is_owner, remarks)
    return {
        "id": found.id,
        "kind": "passage",
        "status": "active",
        "occurrences": 1,
        "truncated": truncated,
        "text": text,
        "details": om_details.empty(found.id, "A passage in omwatch's archive."),
        "session_id": found.session_id,
        "agent": found.agent,
        "passages": sessions.passages(found.lines),
    }


def _note(found: RecalledNote, remarks: list[str]) -> results.Recalled:
    status = found.note.status_on(date.today())
    return {
        "id": found.note.id,
        "kind": "note",
        "status": status,
        "occurrences": 1,
        "truncated": False,
        "text": wording.note_as_text(found, status, remarks),
        "details": om_details.of_note(found.note),
    }


def _withheld(found: Withheld) -> results.Recalled:
    text = wording.withheld(found.id)
    result: results.Recalled = {
        "id": found.id,
        "withheld": True,
        "text": text,
        "details": om_details.empty(found.id, text),
    }
    if found.held:
        result["confirm"] = results.excerpts(found.held)
    return result

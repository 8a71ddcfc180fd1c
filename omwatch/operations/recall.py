"""Give a memory or a note with its evidence, or a passage with its exchange."""

from __future__ import annotations

from datetime import date
from typing import Any, NotRequired, TypedDict

from omwatch.context import outcomes
from omwatch.lookup import recall as lookup
from omwatch.lookup.recall import RecalledMemory, RecalledNote, Withheld
from omwatch.lookup.sessions import Exchange
from omwatch.model.audience import Audience
from omwatch.model.session_json import PassageJson
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.excerpts import ExcerptJson, HintJson, excerpts, hints_tried
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.sessions import passages_json
from omwatch.render import exchange, om_details
from omwatch.render import recall as wording


class RecallRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str
    """The id, the start of it, or a Lean Context key."""
    full: bool = False
    """For a passage: give all of its exchange, with the tool calls."""


class RecallResult(TypedDict):
    """One that is withheld has only `id`, `text`, `details`, `withheld` and perhaps `confirm`."""

    id: str
    text: str
    details: dict[str, Any]
    withheld: NotRequired[bool]
    confirm: NotRequired[list[ExcerptJson]]
    privacy: NotRequired[str]
    kind: NotRequired[str]
    status: NotRequired[str]
    occurrences: NotRequired[int]
    truncated: NotRequired[bool]
    weight: NotRequired[float]
    history: NotRequired[list[HintJson]]
    lines: NotRequired[list[str]]
    session_id: NotRequired[str]
    agent: NotRequired[str]
    passages: NotRequired[list[PassageJson]]
    until: NotRequired[str]
    replaced_by: NotRequired[str | None]
    replaces: NotRequired[list[str]]
    rests_on_closed: NotRequired[list[str]]


@operation()
def recall(runtime: Runtime, request: RecallRequest, audience: Audience) -> RecallResult:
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
            found,
            wording.privacy_remarks(level) + wording.succession_remarks(succession),
            audience,
            request.full,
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


def _memory(found: RecalledMemory, remarks: list[str], is_closed: bool) -> RecallResult:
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


def _exchange(found: Exchange, remarks: list[str], audience: Audience, in_full: bool) -> RecallResult:
    text, truncated = exchange.as_text(found, not audience.is_owner, remarks, in_full)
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
        "passages": passages_json(found.lines),
    }


def _note(found: RecalledNote, remarks: list[str]) -> RecallResult:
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


def _withheld(found: Withheld) -> RecallResult:
    text = wording.withheld(found.id)
    result: RecallResult = {
        "id": found.id,
        "withheld": True,
        "text": text,
        "details": om_details.empty(found.id, text),
    }
    if found.held:
        result["confirm"] = excerpts(found.held)
    return result

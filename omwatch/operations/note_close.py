"""Close a note, a memory or a passage that is no longer true. An agent needs a confirmation for a core note."""

from __future__ import annotations

from datetime import date

from omwatch.model.audience import Audience
from omwatch.model.tool import Tool
from omwatch.notes import rules
from omwatch.notes.note import CORE
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import consent, corrections, note_changes
from omwatch.operations.shared.corrections import Stale
from omwatch.operations.shared.fields import NoteChangeRequest
from omwatch.operations.shared.note_changes import NoteChangeResult
from omwatch.render import changes

_TOOL = Tool(
    name="memory_close",
    title="Close a note or memory that is no longer true",
    description=(
        "Close a note, memory or passage that is wrong or has ended, when no new fact takes its place. It "
        "leaves search and keeps its evidence. Find its id with memory_search first."
    ),
    guidelines=("When a hit is no longer true and nothing takes its place, close it with memory_close.",),
    saves=True,
    hidden=("scope",),
    example={"id": "2cddcb613804"},
)


class NoteCloseRequest(NoteChangeRequest, frozen=True, kw_only=True):
    id: str
    """The hit's id."""
    until: str | None = None
    """YYYY-MM-DD: the first day on which it was no longer true. Default: today."""


class NoteCloseResult(NoteChangeResult):
    id: str
    until: str | None
    changed: bool
    text: str
    closed: list[str]


@operation(Runs.CHANGING_NOTES, tool=_TOOL)
def note_close(runtime: Runtime, request: NoteCloseRequest, audience: Audience) -> NoteCloseResult:
    consent.refuse_if_off(request.session_file, runtime.paths.state)
    with runtime.view(request, audience) as view:
        stale = corrections.find(view, request.id)
        closed_on = view.closings(date.today()).until(stale.id)
        if request.until and not stale.note:
            corrections.refuse_if_too_early(view, stale, rules.day(request.until))
    if stale.note is None:
        return _close_memory(runtime, request, stale, closed_on)
    id = stale.id
    with note_changes.writing(runtime, request) as opened:
        before = opened.snapshot.every[id]
        if CORE in before.tags and (
            question := consent.to_ask(audience, id, before.statement, changes.CLOSE_CORE)
        ):
            return {
                "id": id,
                "until": before.until,
                "changed": False,
                "text": changes.UNCONFIRMED,
                "closed": [],
                **question,
            }
        note = opened.close(before, request.until)
    message = changes.note_closed(id, note.until, before != note)
    return {
        "id": id,
        "until": note.until,
        "changed": before != note,
        "text": message,
        "closed": [id] if before != note else [],
        **note_changes.saved(opened),
    }


def _close_memory(
    runtime: Runtime, request: NoteCloseRequest, stale: Stale, closed_on: str | None
) -> NoteCloseResult:
    until = rules.day(request.until) if request.until else str(date.today())
    closed = [] if closed_on and closed_on <= until else list(stale.ending.scopes)
    with note_changes.writing(runtime, request) as opened:
        if closed:
            opened.end(stale.ending, until)
    until = min(until, closed_on or until)
    message = changes.memory_closed(stale.id, until, closed)
    return {
        "id": stale.id,
        "until": until,
        "changed": bool(closed),
        "text": message,
        "closed": closed,
        **note_changes.saved(opened),
    }

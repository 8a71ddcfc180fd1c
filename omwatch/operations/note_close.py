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
        id, until = stale.id, view.closings(date.today()).until(stale.id)
        day = rules.day(request.until) if request.until and not stale.note else str(date.today())
        if request.until and not stale.note:
            corrections.refuse_if_too_early(view, stale, day)
    with note_changes.writing(runtime, request) as opened:
        question, closed = None, []
        if stale.note is None:
            if not until or day < until:
                opened.end(stale.target, day)
                until, closed = day, list(stale.target.scopes)
            text = changes.memory_closed(id, until, closed)
        else:
            before = opened.snapshot.every[id]
            if CORE in before.tags:
                question = consent.to_ask(audience, id, before.statement, changes.CLOSE_CORE)
            note = before if question else opened.close(before, request.until)
            until, closed = note.until, [id] if note != before else []
            text = changes.UNCONFIRMED if question else changes.note_closed(id, until, bool(closed))
    outcome = question or note_changes.saved(opened)
    return {"id": id, "until": until, "changed": bool(closed), "text": text, "closed": closed, **outcome}

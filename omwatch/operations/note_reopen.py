"""Make a closed note, memory or passage current again, and close the note that replaced it. Only the user may."""

from __future__ import annotations

from datetime import date

from omwatch.errors import Refused
from omwatch.model.audience import Audience
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import corrections, note_changes
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.note_changes import NoteChangeResult


class NoteReopenRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str


class NoteReopenResult(NoteChangeResult):
    id: str
    changed: bool
    closed: list[str]
    text: str


@operation(Runs.CHANGING_NOTES)
def note_reopen(runtime: Runtime, request: NoteReopenRequest, audience: Audience) -> NoteReopenResult:
    corrections.refuse_unless_owner(audience)
    with runtime.view(request, audience) as view:
        stale, closings = corrections.find(view, request.id), view.closings(date.today())
        is_closed = bool(stale.note.until if stale.note else closings.until(stale.id))
        replacement = closings.replacement(stale.id)
    if stale.note and stale.note.forgotten:
        raise Refused("bad_note", f"Note {stale.id} was forgotten.", "Save it anew.")
    closed = [replacement] if replacement and replacement.status_on(date.today()) != "closed" else []
    with note_changes.writing(runtime, request) as opened:
        if is_closed:
            opened.reopen(stale.target, closed, note_changes.writable_scopes(runtime, opened, view))
    text = f"Reopened {stale.id}." if is_closed else f"{stale.id} is not closed."
    text += "".join(f" Closed note {note.id}, which had replaced it." for note in closed)
    return {
        "id": stale.id,
        "changed": is_closed,
        "closed": [note.id for note in closed],
        "text": text,
        **note_changes.saved(opened),
    }

"""Make a note core, or take it out of the core. An agent may only put in one of its own project's."""

from __future__ import annotations

from datetime import date

from omwatch.errors import Refused
from omwatch.model.audience import Audience
from omwatch.notes.note import CORE, GLOBAL, Change
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import consent, corrections, note_changes
from omwatch.operations.shared.fields import NoteChangeRequest
from omwatch.operations.shared.note_changes import NoteChangeResult
from omwatch.render import changes


class NoteCoreRequest(NoteChangeRequest, frozen=True, kw_only=True):
    id: str
    off: bool = False


class NoteCoreResult(NoteChangeResult):
    id: str
    """A note that leaves the core is replaced by a copy, and this is the copy's."""
    core: bool
    changed: bool
    text: str


@operation(Runs.CHANGING_NOTES)
def note_core(runtime: Runtime, request: NoteCoreRequest, audience: Audience) -> NoteCoreResult:
    consent.refuse_if_off(request.session_file, runtime.paths.state)
    with runtime.view(request, audience) as view:
        id = corrections.find(view, request.id).id
    with note_changes.writing(runtime, request) as opened:
        note = opened.snapshot.every.get(id)
        if note is None or note.status_on(date.today()) == "closed":
            cause = f"{id} is not a current note, and only those can be core."
            raise Refused("bad_note", cause, "Save what is true now as a new note, and make that core.")
        if changed := (CORE in note.tags) == request.off:
            if not audience.is_owner and (request.off or note.scope == GLOBAL):
                raise consent.refusal()
            note = (
                opened.take_out_of_core(note, note_changes.writable_scopes(runtime, opened, view))
                if request.off
                else opened.change(note, Change(id, tags=(CORE,)))
            )
    return {
        "id": note.id,
        "core": not request.off,
        "changed": changed,
        "text": changes.core_marked(id, note.id, not request.off, changed),
        **note_changes.saved(opened),
    }

"""Revert the latest add or close."""

from __future__ import annotations

from omwatch.model.audience import Audience
from omwatch.notes.note import CORE
from omwatch.notes.store import NoteStore
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import consent, note_changes
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.note_changes import NoteChangeResult
from omwatch.render import changes


class NoteUndoRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str | None = None
    """Refuse unless the latest change is about this id."""


class NoteUndoResult(NoteChangeResult):
    id: str
    undone: str
    text: str


@operation(Runs.CHANGING_NOTES)
def note_undo(runtime: Runtime, request: NoteUndoRequest, audience: Audience) -> NoteUndoResult:
    with note_changes.writing(runtime, request) as opened:
        if not audience.is_owner and _latest_is_core(opened):
            raise consent.refusal()
        verb, _, id = opened.undo(request.id).partition(": ")
    action = "add" if verb == "note" else verb
    return {
        "id": id,
        "undone": action,
        "text": changes.note_undone(id, action, id in opened.as_opened.every),
        **note_changes.saved(opened),
    }


def _latest_is_core(opened: NoteStore) -> bool:
    subject, _ = opened.journal.git.our_last_commit()
    note = opened.snapshot.every.get(subject.partition(": ")[2])
    return note is not None and CORE in note.tags

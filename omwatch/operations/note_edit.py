"""Change a note in place. It keeps its id and whatever is not given. Only the user may."""

from __future__ import annotations

from dataclasses import replace
from datetime import date

import msgspec

from omwatch.errors import Refused
from omwatch.model.audience import Audience
from omwatch.notes import rules
from omwatch.notes.note import GLOBAL
from omwatch.notes.rules import Draft
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import corrections, note_changes
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.note_changes import NoteChangeResult


class NoteEditRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str
    text: str | None = None
    tags: tuple[str, ...] | None = None
    is_global: bool | None = msgspec.field(default=None, name="global")
    """True moves it to the global notes, and false to this project's."""


class NoteEditResult(NoteChangeResult):
    id: str
    changed: bool
    text: str


@operation(Runs.CHANGING_NOTES)
def note_edit(runtime: Runtime, request: NoteEditRequest, audience: Audience) -> NoteEditResult:
    corrections.refuse_unless_owner(audience)
    with runtime.view(request, audience) as view:
        id = corrections.find(view, request.id).id
    with note_changes.writing(runtime, request) as opened:
        old, project = opened.snapshot.every.get(id), note_changes.writable_scopes(runtime, opened, view)
        if old is None or old.status_on(date.today()) == "closed":
            raise Refused(
                "bad_note", f"{id} is not a current note.", "Correct a memory instead, or reopen the note."
            )
        new = replace(
            old,
            text=old.text if request.text is None else request.text,
            tags=old.tags if request.tags is None else request.tags,
        )
        if request.is_global not in (None, old.scope == GLOBAL):
            # A private level stays. Any other follows the scope.
            level = old.privacy if old.level.is_private else None
            new = replace(new, scope=GLOBAL if request.is_global else project.home, privacy=level)
        if changed := new != old:
            draft = rules.checked(Draft(replace(new, reached=None, replaced_by=None)))
            opened.rewrite(old, draft.note, project)
    text = f"Changed note {id}." if changed else f"Note {id} says that already."
    return {"id": id, "changed": changed, "text": text, **note_changes.saved(opened)}

"""Give every note, closed ones too, in the form that `note_import` takes."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.excerpts import ExcerptJson, excerpts
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.note_lists import (
    ExportedNoteJson,
    UnreadableLineJson,
    exported_json,
    unreadable_json,
)


class NoteExportResult(TypedDict):
    notes: list[ExportedNoteJson]
    unreadable: list[UnreadableLineJson]
    confirm: NotRequired[list[ExcerptJson]]


@operation(Runs.HERE)
def note_export(runtime: Runtime, request: ProjectRequest, audience: Audience) -> NoteExportResult:
    with runtime.view(request, audience) as view:
        result: NoteExportResult = {
            "notes": [exported_json(view, note) for note in view.notes()],
            "unreadable": unreadable_json(view),
        }
        if held := view.held(note.id for note in view.notes(to_ask_about=True)):
            result["confirm"] = excerpts(held)
    return result

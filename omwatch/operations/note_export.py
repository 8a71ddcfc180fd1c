"""Give every note, closed ones too, in the form that `note_import` takes."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.excerpts import ExcerptJson
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.note_lists import ExportedNoteJson, UnreadableLineJson, exported_json, left_out


class NoteExportResult(TypedDict):
    notes: list[ExportedNoteJson]
    unreadable: list[UnreadableLineJson]
    confirm: NotRequired[list[ExcerptJson]]


@operation(Runs.HERE)
def note_export(runtime: Runtime, request: ProjectRequest, audience: Audience) -> NoteExportResult:
    with runtime.view(request, audience) as view:
        return {"notes": [exported_json(view, note) for note in view.notes()], **left_out(view)}

"""Make the notes' folder and its git repository."""

from __future__ import annotations

from typing import TypedDict

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import note_changes
from omwatch.operations.shared.fields import ProjectRequest


class NoteInitResult(TypedDict):
    store: str


@operation(Runs.CHANGING_NOTES)
def note_init(runtime: Runtime, request: ProjectRequest, audience: Audience) -> NoteInitResult:
    with note_changes.writing(runtime, request) as opened:
        if opened.journal.error:
            raise opened.journal.error
        return {"store": str(opened.snapshot.root)}

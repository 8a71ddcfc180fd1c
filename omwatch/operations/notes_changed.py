"""Wait until the project's Lean Context has followed the corrections in the notes.

A change to the notes answers `lean_context_is_behind` when this is needed.
Other projects follow before their next lookup.
"""

from __future__ import annotations

from typing import TypedDict

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.store import projects


class NotesChangedResult(TypedDict):
    knowledge: str
    errors: list[str]


@operation(Runs.WITH_THE_LOCK)
def notes_changed(runtime: Runtime, request: ProjectRequest, audience: Audience) -> NotesChangedResult:
    runtime.engine.follow_notes()
    with runtime.readers.snapshot() as db:
        project = projects.for_folder(db, request.folder)
    knowledge, errors = runtime.engine.lean_context.catch_up([project.id], with_readers=False)
    return {"knowledge": knowledge, "errors": errors}

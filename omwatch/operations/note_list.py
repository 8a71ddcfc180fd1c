"""List notes, and the lines of their files that cannot be read."""

from __future__ import annotations

from datetime import date
from pathlib import Path
from typing import NotRequired, TypedDict

from omwatch.lookup.view import View
from omwatch.model.audience import Audience
from omwatch.notes import rules, scopes
from omwatch.notes.corrections import Corrections
from omwatch.notes.note import TYPES, Note
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.excerpts import ExcerptJson
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.note_lists import ExportedNoteJson, UnreadableLineJson, exported_json, left_out
from omwatch.system import clock


class NoteListRequest(ProjectRequest, frozen=True, kw_only=True):
    about: str | None = None
    """The start of an id, or a subject."""
    type: str | None = None
    name: str | None = None
    tags: tuple[str, ...] = ()
    as_of: str | None = None
    closed: bool = False
    """Also list closed and future notes."""


class ListedNoteJson(ExportedNoteJson):
    replaces: list[str]
    replaced_by: str | None
    file: str
    line: int
    status: str


class NoteListResult(TypedDict):
    notes: list[ListedNoteJson]
    unreadable: list[UnreadableLineJson]
    confirm: NotRequired[list[ExcerptJson]]


@operation(Runs.HERE)
def note_list(runtime: Runtime, request: NoteListRequest, audience: Audience) -> NoteListResult:
    day = clock.parse_date(request.as_of, last=True) if request.as_of else date.today()
    kind = rules.choice("type", request.type, TYPES) if request.type else None
    about, name = (request.about or "").strip(), (request.name or "").strip()
    tags = {tag.lower().lstrip("#") for tag in request.tags}

    def is_wanted(note: Note) -> bool:
        return (
            (request.closed or note.status_on(day) == "active")
            and kind in (None, note.subject.type)
            and (not name or note.subject.answers_to(name))
            and (not about or _is_about(note, about))
            and tags <= set(note.tags)
        )

    with runtime.view(request, audience) as view:
        closings = view.closings(day)
        notes = [_listed(view, note, day, closings) for note in view.notes() if is_wanted(note)]
        return {"notes": notes, **left_out(view, is_wanted)}


def _is_about(note: Note, typed: str) -> bool:
    return (
        note.id.startswith(typed.lower())
        or note.subject.answers_to(typed)
        or scopes.slug(typed) == Path(note.file).stem
    )


def _listed(view: View, note: Note, day: date, closings: Corrections) -> ListedNoteJson:
    return {
        **exported_json(view, note),
        "pointer": note.pointer,
        "file": str(view.file_of(note.id)),
        "line": note.line,
        "status": note.status_on(day),
        "replaces": closings.replaced.get(note.id, []),
        "replaced_by": note.replaced_by,
    }

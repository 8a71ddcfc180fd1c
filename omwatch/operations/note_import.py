"""Import notes from a file or a folder."""

from __future__ import annotations

from pathlib import Path

from omwatch.model.audience import Audience
from omwatch.notes import transfer
from omwatch.notes.note import CORE, GLOBAL, Note
from omwatch.notes.rules import Draft
from omwatch.notes.store import NoteStore
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import consent, note_changes
from omwatch.operations.shared.fields import AbsolutePath, NoteChangeRequest
from omwatch.operations.shared.note_changes import NoteChangeResult
from omwatch.operations.shared.note_lists import UnreadableLineJson, unreadable_json


class NoteImportRequest(NoteChangeRequest, frozen=True, kw_only=True):
    source: AbsolutePath
    into: str | None = None
    """`project` or `global`, to put them all there."""


class NoteImportResult(NoteChangeResult):
    imported: int
    ids: list[str]
    known: int
    skipped: list[UnreadableLineJson]


@operation(Runs.CHANGING_NOTES)
def note_import(runtime: Runtime, request: NoteImportRequest, audience: Audience) -> NoteImportResult:
    consent.refuse_if_off(request.session_file, runtime.paths.state)
    with runtime.view(request, audience) as view:
        home = view.note_scopes.home
    found = transfer.read(
        Path(request.source), {"global": GLOBAL, "project": home}.get(request.into or ""), home
    )
    with note_changes.writing(runtime, request) as opened:
        if not audience.is_owner and any(
            _touches_core(opened, draft.note) for draft in found if isinstance(draft, Draft)
        ):
            raise consent.refusal()
        result = transfer.import_drafts(opened, found, note_changes.writable_scopes(runtime, opened, view))
    return {
        "imported": len(result.imported),
        "ids": result.imported,
        "known": result.known,
        "skipped": list(map(unreadable_json, result.skipped)),
        **note_changes.saved(opened),
    }


def _touches_core(opened: NoteStore, imported: Note) -> bool:
    is_core = CORE in (tag.strip().lstrip("#").lower() for tag in imported.tags)
    is_new_global_core = is_core and imported.scope == GLOBAL and imported.id not in opened.snapshot.every
    return is_new_global_core or note_changes.takes_out_core(opened, imported)

"""Read every session file that changed, or just some, and answer when that is done."""

from __future__ import annotations

import os
from typing import TypedDict

from omwatch.errors import Refused
from omwatch.leanctx import progress
from omwatch.model.audience import Audience
from omwatch.operations.core.operation import BaseRequest, Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import AbsolutePath, required_project
from omwatch.privacy import exclusion, tombstones
from omwatch.render import changes
from omwatch.store import projects
from omwatch.store.database import Database
from omwatch.store.ledgers import ReadState


class SyncRequest(BaseRequest, frozen=True, kw_only=True):
    files: tuple[AbsolutePath, ...] = ()
    all: bool | None = None
    """Start or stop offering the project's low and medium observations to Lean Context."""
    project: AbsolutePath | None = None
    rescan: bool = False
    """Read the files again from their start, and repair the facts in Lean Context."""
    include_off: bool = False
    """Also archive what was recorded while persistence was off."""


class IgnoredFileJson(TypedDict):
    path: str
    reason: str | None


class SyncResult(TypedDict):
    archived: int
    passages: int
    ledgers: int
    excluded: int
    bad_lines: int
    bad_records: int
    ignored: list[IgnoredFileJson]
    knowledge: str
    errors: list[str]
    notices: list[str]


@operation(Runs.WITH_THE_LOCK)
def sync(runtime: Runtime, request: SyncRequest, audience: Audience) -> SyncResult:
    engine, before = runtime.engine, runtime.engine.progress()
    files = [os.path.realpath(file) for file in request.files]
    for file in files:
        if not os.path.exists(file):
            raise Refused(
                "no_such_file", f"{file} does not exist.", "Name a Pi session file, or a folder of them."
            )
    with runtime.readers.snapshot() as db:
        projects.look_at_all(db)
        here = projects.for_folder(db, request.project).id if request.project else None
    if request.rescan and audience.is_owner:
        engine.write(tombstones.undo_removed, runtime.paths.tombstones)
    read, errors = engine.read(files, request.rescan, request.include_off)
    engine.apply_rules()
    engine.follow_notes()
    touched = {ledger.project_id for ledger in read if ledger.project_id} if files else None
    knowledge, failures = engine.lean_context.catch_up(engine.write(_choose_projects, request, touched, here))
    is_erased = engine.finish_erasing()
    engine.embedder.catch_up(engine.write)
    engine.protect()
    with runtime.readers.snapshot() as db:
        notices = exclusion.advice(db, runtime.config.exclude, runtime.paths.state)
    if error := engine.embedder.error():
        notices.append(str(error))
    if not is_erased:
        notices.append(changes.still_in_files(engine.health().cleanup_obstacle))
    return {
        "archived": engine.progress().archived - before.archived,
        "passages": engine.progress().passages - before.passages,
        "ledgers": sum(
            ledger.state not in (ReadState.IGNORED, ReadState.EXCLUDED, ReadState.GONE) for ledger in read
        ),
        "excluded": sum(ledger.state is ReadState.EXCLUDED for ledger in read),
        "bad_lines": sum(ledger.bad_lines for ledger in read),
        "bad_records": sum(ledger.bad_records for ledger in read),
        "ignored": [
            {"path": ledger.path, "reason": ledger.reason}
            for ledger in read
            if ledger.state is ReadState.IGNORED
        ],
        "knowledge": knowledge,
        "errors": errors + failures,
        "notices": notices,
    }


def _choose_projects(
    db: Database, request: SyncRequest, touched: set[str] | None, here: str | None
) -> set[str]:
    """Store what the flags ask of Lean Context, and return the projects to reconcile."""
    if here:
        progress.start_tracking(db, here)
    if request.all is not None:
        meant = touched
        if not meant:
            project = projects.for_folder(db, required_project(request.project))
            projects.register(db, project)
            meant = {project.id}
        for project_id in meant:
            progress.set_include_all(db, project_id, request.all)
    active = {known.project_id for known in progress.load(db) if known.wanted_revision}
    chosen = active if touched is None else active & touched
    if request.rescan:
        # Lifting a pause may overwrite a damaged store, so from inside a project it is lifted there alone.
        paused = {known.project_id for known in progress.load(db) if known.state.paused}
        for project_id in chosen - (paused - {here} if touched is None and here in active else set()):
            progress.ask_rescan(db, project_id)
    return chosen

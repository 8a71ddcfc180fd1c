"""Catching up with everything, or with some files, and waiting until that is done."""

from __future__ import annotations

import os

from omwatch.errors import Refused
from omwatch.leanctx import progress as knowledge_progress
from omwatch.model.audience import Audience
from omwatch.operations import requests, results
from omwatch.operations.runtime import Runtime, project_folder
from omwatch.privacy import exclusion
from omwatch.render import changes
from omwatch.store import projects
from omwatch.store.database import Database
from omwatch.store.ledgers import ReadState


def sync(runtime: Runtime, request: requests.Sync, audience: Audience) -> results.Synced:
    engine, before = runtime.engine, runtime.engine.progress()
    files = [os.path.realpath(each) for each in request.files]
    for file in files:
        if not os.path.exists(file):
            raise Refused(
                "no_such_file", f"{file} does not exist.", "Name a Pi session file, or a folder of them."
            )
    with runtime.readers.snapshot() as db:
        projects.look_at_all(db)
        here = projects.for_folder(db, request.project).id if request.project else None
    read, errors = engine.read(files, request.rescan, request.include_off)
    engine.apply_rules()
    engine.follow_notes()
    touched = {each.project_id for each in read if each.project_id} if files else None
    knowledge, failures = engine.lean_context.catch_up(
        engine.write(lambda db: _choose_projects(db, request, touched, here))
    )
    is_erased = engine.finish_erasing()
    engine.embedder.catch_up(engine.write)
    with runtime.readers.snapshot() as db:
        notices = exclusion.advice(db, runtime.config.exclude, runtime.paths.state)
    if trouble := engine.embedder.trouble():
        notices.append(str(trouble))
    if not is_erased:
        notices.append(changes.still_in_files(engine.health().cleanup_obstacle))
    return {
        "archived": engine.progress().archived - before.archived,
        "passages": engine.progress().passages - before.passages,
        "ledgers": sum(
            each.state not in (ReadState.IGNORED, ReadState.EXCLUDED, ReadState.GONE) for each in read
        ),
        "excluded": sum(each.state is ReadState.EXCLUDED for each in read),
        "bad_lines": sum(each.bad_lines for each in read),
        "bad_records": sum(each.bad_records for each in read),
        "ignored": [
            {"path": each.path, "reason": each.reason} for each in read if each.state is ReadState.IGNORED
        ],
        "knowledge": knowledge,
        "errors": errors + failures,
        "notices": notices,
    }


def catch_up(runtime: Runtime, request: requests.CatchUp, audience: Audience) -> results.Progress:
    """For a client that has no ledger to flush. Unlike `sync` it has a deadline, and waits for the archive alone."""
    if runtime.running:
        runtime.running.read_for(request.timeout_ms / 1000)
    return progress(runtime, requests.Progress(), audience)


def progress(runtime: Runtime, request: requests.Progress, audience: Audience) -> results.Progress:
    if runtime.running is None:
        return {"bytes_behind": 0, "bytes_total": 0}
    backlog = runtime.running.progress()
    return {"bytes_behind": sum(backlog.unread.values()), "bytes_total": backlog.total}


def _choose_projects(
    db: Database, request: requests.Sync, touched: set[str] | None, here: str | None
) -> set[str]:
    """Store what the flags ask of Lean Context, and return the projects to reconcile."""
    if here:
        knowledge_progress.welcome(db, here)
    if request.all is not None:
        meant = touched
        if not meant:
            project = projects.for_folder(db, project_folder(request))
            projects.register(db, project)
            meant = {project.id}
        for project_id in meant:
            knowledge_progress.set_include_all(db, project_id, request.all)
    active = {each.project_id for each in knowledge_progress.load(db) if each.wanted_revision}
    chosen = active if touched is None else active & touched
    if request.rescan:
        # Lifting a pause may overwrite a damaged store, so from inside a project it is lifted there alone.
        paused = {each.project_id for each in knowledge_progress.load(db) if each.state.paused}
        for project_id in chosen - (paused - {here} if touched is None and here in active else set()):
            knowledge_progress.ask_rescan(db, project_id)
    return chosen

"""Catching up with everything, or with some files, and waiting until that is done."""

from __future__ import annotations

import os

from omwatch import protocol
from omwatch.archive import projects
from omwatch.archive.database import Database
from omwatch.archive.ledgers import State
from omwatch.engine import catch_up
from omwatch.errors import Refused
from omwatch.knowledge import progress as knowledge_progress
from omwatch.operations.runtime import Runtime
from omwatch.protocol import Reply, Request
from omwatch.retention import exclusion


def sync(context: Runtime, request: Request) -> Reply:
    engine, before = context.engine, context.engine.archived
    files = [os.path.realpath(protocol.absolute("files", each)) for each in request.strings("files")]
    for file in files:
        if not os.path.exists(file):
            raise Refused(
                "no_such_file", f"{file} does not exist.", "Name a Pi session file, or a folder of them."
            )
    jobs, errors = catch_up.read_ledgers(engine, files, request.flag("rescan"), request.flag("include_off"))
    ledgers = [job.result.ledger for job in jobs if job.done and job.result.ledger]
    touched = {each.project_id for each in ledgers if each.project_id} if files else None
    project_ids = engine.writer.write(lambda db: _choose_projects(db, request, touched))
    knowledge, failures = catch_up.reconcile(engine, project_ids)
    catch_up.await_index(engine)
    engine.meaning.catch_up(engine.writer.write)
    with context.readers.snapshot() as db:
        notices = exclusion.advice(db, engine.config.exclude)
    if trouble := engine.meaning.trouble():
        notices.append(str(trouble))
    if engine.unscrubbed:
        engine.tidy()
    return {
        "archived": engine.archived - before,
        "ledgers": sum(each.state not in (State.IGNORED, State.EXCLUDED, State.GONE) for each in ledgers),
        "excluded": sum(each.state is State.EXCLUDED for each in ledgers),
        "bad_lines": sum(each.bad_lines for each in ledgers),
        "bad_records": sum(each.bad_records for each in ledgers),
        "ignored": [
            {"path": each.path, "reason": each.reason} for each in ledgers if each.state is State.IGNORED
        ],
        "knowledge": knowledge,
        "errors": errors + failures,
        "notices": notices,
    }


def progress(context: Runtime, _: Request) -> Reply:
    unread, total = context.running.backlog.snapshot() if context.running else ({}, 0)
    return {"bytes_behind": sum(unread.values()), "bytes_total": total}


def _choose_projects(db: Database, request: Request, touched: set[str] | None) -> set[str]:
    """Store what the flags ask of Lean Context, and return the projects to reconcile."""
    if (include_all := request.optional("all", bool)) is not None:
        meant = touched
        if not meant:
            project = projects.for_folder(db, request.path("project"))
            projects.register(db, project)
            meant = {project.id}
        for project_id in meant:
            knowledge_progress.set_include_all(db, project_id, include_all)
    active = {each.project_id for each in knowledge_progress.load(db) if each.wanted_revision}
    chosen = active if touched is None else active & touched
    if request.flag("rescan"):
        # Lifting a pause may overwrite a damaged store, so from inside a project it is lifted there alone.
        here = projects.for_folder(db, request.path("project")).id if request.fields.get("project") else None
        paused = {each.project_id for each in knowledge_progress.load(db) if each.state.paused}
        for project_id in chosen - (paused - {here} if touched is None and here in active else set()):
            knowledge_progress.ask_rescan(db, project_id)
    return chosen

"""Catching up with everything, or with some files, and waiting until that is done."""

from __future__ import annotations

import os
import time

from omwatch import protocol
from omwatch.archive import projects
from omwatch.archive.database import Database, Unusable
from omwatch.archive.ledgers import State
from omwatch.archive.reading import Look
from omwatch.daemon import discovery
from omwatch.daemon.agenda import Priority, Visit
from omwatch.daemon.context import Context
from omwatch.daemon.engine import Engine
from omwatch.errors import OmwatchError, Refused
from omwatch.knowledge import progress as knowledge_progress
from omwatch.knowledge.worker import Knowledge
from omwatch.protocol import Reply, Request

_PATIENCE_SECONDS = 5.0  # with an archive that cannot be written
_ROUND_ATTEMPTS = 3
_ROUND_SECONDS = 3600.0
_WORST_FIRST = (Knowledge.FAILED, Knowledge.PENDING, Knowledge.SYNCED, Knowledge.OFF)


def sync(context: Context, request: Request) -> Reply:
    engine, before = context.engine, context.engine.archived
    files = [os.path.realpath(protocol.absolute("files", each)) for each in request.strings("files")]
    for file in files:
        if not os.path.exists(file):
            raise Refused(
                "no_such_file", f"{file} does not exist.", "Name a Pi session file, or a folder of them."
            )
    visits, errors = _read(engine, request, files)
    ledgers = [visit.outcome.ledger for visit in visits if visit.done and visit.outcome.ledger]
    touched = {each.project_id for each in ledgers if each.project_id} if files else None
    project_ids = engine.writer.write(lambda db: _choose_projects(db, request, touched))
    knowledge = _reconcile(engine, project_ids)
    errors += [str(each.error) for id, each in engine.knowledge.failures().items() if id in project_ids]
    return {
        "archived": engine.archived - before,
        "ledgers": sum(each.state not in (State.IGNORED, State.GONE) for each in ledgers),
        "bad_lines": sum(each.bad_lines for each in ledgers),
        "bad_records": sum(each.bad_records for each in ledgers),
        "ignored": [
            {"path": each.path, "reason": each.reason} for each in ledgers if each.state is State.IGNORED
        ],
        "knowledge": knowledge,
        "errors": list(dict.fromkeys(errors)),
    }


def progress(context: Context, _: Request) -> Reply:
    unread, total = context.running.backlog() if context.running else ({}, 0)
    return {"bytes_behind": sum(unread.values()), "bytes_total": total}


def _read(engine: Engine, request: Request, files: list[str]) -> tuple[list[Visit], list[str]]:
    rescan, include_off = request.flag("rescan"), request.flag("include_off")
    engine.check_in_place()
    engine.resume()
    engine.reload_config()
    if files:
        found = discovery.survey(files, {})
    elif rescan or include_off:
        found = discovery.survey(
            discovery.roots(engine.paths, engine.config), {}, [*engine.known, *engine.named]
        )
    else:
        found = engine.survey()
    visits = []
    for path, stamp in found.changed.items():
        look = Look(path, may_skim=not (files or rescan), rescan=rescan, include_off=include_off)
        before = None if rescan or include_off else engine.known.get(path)
        engine.expect(path, discovery.unread_bytes(before, stamp))
        visits.append(Visit(look, Priority.BACKFILL, stamp.mtime_ns if stamp else 0))
    errors = [
        f"Cannot list {folder}: {why}. Check its permissions." for folder, why in found.unreadable.items()
    ]
    visits = engine.writer.submit(visits)
    for visit in visits:
        try:
            _await(engine, visit)
        except OmwatchError as error:
            if error.code != "unreadable":
                raise
            errors.append(str(error))
    return visits, errors


def _await(engine: Engine, visit: Visit) -> None:
    while not engine.writer.wait(visit, 0.25):
        failure = engine.writer.failure
        if failure and (
            isinstance(failure.error, Unusable) or time.monotonic() - failure.since > _PATIENCE_SECONDS
        ):
            raise failure.error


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


def _reconcile(engine: Engine, project_ids: set[str]) -> Knowledge:
    results = dict.fromkeys(project_ids, Knowledge.PENDING)
    remaining = set(project_ids)
    for _ in range(_ROUND_ATTEMPTS):  # a lock held by the agent's own lookup is worth another try
        began = time.monotonic()
        for project_id in remaining:
            engine.knowledge.ask(project_id, now=True)
        results |= {each: engine.knowledge.wait(each, _ROUND_SECONDS, trimmed=True) for each in remaining}
        remaining = {each for each in remaining if results[each] is Knowledge.FAILED}
        if time.monotonic() - began >= engine.config.lean_ctx.timeout_seconds:
            break
    nothing_to_do = Knowledge.SYNCED if engine.config.lean_ctx.locate() else Knowledge.OFF
    return min(results.values(), key=_WORST_FIRST.index, default=nothing_to_do)

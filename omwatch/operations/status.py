"""The state of everything, with a cause and a fix for whatever is wrong."""

from __future__ import annotations

import dataclasses
import shutil
import time
from datetime import date
from typing import TYPE_CHECKING, Any

import apsw

from omwatch import __version__, environment, manifest, pi_settings
from omwatch.archive import census, database, ledgers, projects
from omwatch.archive.database import Database
from omwatch.client import RESTART
from omwatch.engine import discovery
from omwatch.errors import OmwatchError, Refused
from omwatch.knowledge import progress
from omwatch.notes import shelf
from omwatch.notes.shelf import Shelf
from omwatch.operations.runtime import Runtime
from omwatch.project import Project
from omwatch.protocol import Reply, Request
from omwatch.retention import erasure, exclusion, levels, tombstones
from omwatch.search import index
from omwatch.wording.status import as_text

if TYPE_CHECKING:
    from omwatch.engine.watcher import Watcher

STALL_SECONDS = 30.0

_SURVEYED = 2000  # up to this many ledgers, status stats them all instead of trusting the watcher
_SHOWN = 5
_CPU_SAMPLE_SECONDS = 10
_LOW_DISK_BYTES = 1 << 20


def blank() -> Reply:
    """The report with nothing known. Every key is present whatever goes wrong."""
    return {
        "healthy": False,
        "version": __version__,
        "problems": [],
        "notices": [],
        "daemon": {"running": False, "pid": None},
        "ledgers": {
            "files": 0,
            "bytes_behind": 0,
            "bad_lines": 0,
            "bad_records": 0,
            "ignored": 0,
            "skipped": [],
        },
        "archive": {"occurrences": 0, "projects": 0, "bytes": 0},
        "knowledge": {"installed": False, "pending": 0, "last_error": None},
        "search": {"mode": "lexical", "caught_up": False},
        "signals": [],
        "project": None,
    }


def add_problem(report: Reply, error: OmwatchError) -> None:
    problem = {"code": error.code, "cause": error.cause, "fix": error.fix}
    if problem not in report["problems"]:
        report["problems"].append(problem)
    report["healthy"] = False


def status(context: Runtime, request: Request) -> Reply:
    report: Reply = blank() | {"healthy": True}
    project = request.path("project") if request.fields.get("project") else None
    _check_surroundings(context, project, report)
    if context.watcher:
        _describe_daemon(context, context.watcher, report)
    try:
        with context.readers.snapshot() as db:
            _describe_archive(context, db, report)
            _describe_ledgers(context, db, report)
            _describe_knowledge(context, db, report)
            notes = shelf.read(context.store(request))
            report["notices"] += [f"Cannot read {notes.root}/{each}." for each in notes.unreadable[:_SHOWN]]
            if project:
                report["project"] = _project(db, project, notes)
            # Reading these raises if they are damaged.
            levels.read(context.paths.levels)
            if not tombstones.is_mirrored(db, context.paths.tombstones):
                tombstones.read(context.paths.tombstones)
    except Refused:
        raise
    except (apsw.Error, OmwatchError, OSError) as error:
        if not (context.running and context.running.writer.failure):
            add_problem(report, database.explain(error, context.paths.archive))
    if request.flag("text"):
        report["text"] = as_text(report)
    return report


def _describe_daemon(context: Runtime, watcher: Watcher, report: Reply) -> None:
    writer = context.engine.writer
    report["daemon"] = {"running": True, "environment": environment.shared(), **_process_figures(context)}
    if seconds := sorted(context.flush_seconds):
        at = {"p50_ms": len(seconds) // 2, "p99_ms": len(seconds) * 99 // 100}
        report["daemon"]["flush"] = {name: round(seconds[index] * 1000, 3) for name, index in at.items()}
    try:
        context.engine.check_in_place()
    except OmwatchError as error:
        add_problem(report, error)
    context.engine.settings.reload()
    if context.engine.settings.error:
        add_problem(report, context.engine.settings.error)
    report["signals"] = [
        {"session": session.id, "signal": each.kind, "count": each.count}
        for session, current in context.engine.observer.windows.signals(context.config.hints).items()
        for each in current
    ]
    if failure := writer.failure:
        add_problem(report, failure.error)
    if watcher.error:
        add_problem(report, watcher.error)
    since = min(filter(None, (writer.busy_since, watcher.busy_since)), default=None)
    if since and (stuck := time.monotonic() - since) > STALL_SECONDS:
        add_problem(
            report, OmwatchError("stalled", f"Archiving has been stalled for {stuck:.0f} s.", RESTART)
        )
    with writer.changed:
        unreadable = list(writer.agenda.failures.values())
    for failure in unreadable[:_SHOWN]:
        add_problem(report, failure.error)
    if trouble := watcher.events.trouble:
        report["ledgers"]["events_trouble"] = trouble
        report["notices"].append(trouble)


def _process_figures(context: Runtime) -> dict[str, Any]:
    import psutil

    process, now = psutil.Process(), time.time()
    used = sum(process.cpu_times()[:2])
    since, used_before = context.cpu_sample or (process.create_time(), 0.0)
    if now - since > _CPU_SAMPLE_SECONDS:
        context.cpu_sample = now, used
    return {
        "pid": process.pid,
        "uptime_seconds": round(now - context.started),
        "memory_bytes": process.memory_info().rss,
        "cpu_percent": round(100 * (used - used_before) / max(now - since, 1), 1),
    }


def _check_surroundings(context: Runtime, project: str | None, report: Reply) -> None:
    paths = context.paths
    if conflict := pi_settings.bridge_conflict(
        paths.agent, Project.containing(project).root if project else None
    ):
        add_problem(report, conflict)
    if paths.state.exists() and shutil.disk_usage(paths.state).free < _LOW_DISK_BYTES:
        add_problem(report, database.disk_full(paths.archive))


def _describe_archive(context: Runtime, db: Database, report: Reply) -> None:
    counts = census.take(db)
    report["notices"] += exclusion.advice(db, context.config.exclude)
    enabled = "semantic" in manifest.parts(context.paths)
    trouble = enabled and context.meaning.trouble()
    report["search"] = {
        "mode": "hybrid" if enabled and not trouble else "lexical",
        "caught_up": index.is_caught_up(db),
    }
    if trouble:
        add_problem(report, trouble)
    if erasure.needs_scrub(db):
        report["notices"].append(
            "Forgotten text is still in the archive's files. "
            "The daemon or `omwatch sync` clears it once no other program is reading them."
        )
    files = [str(context.paths.archive) + suffix for suffix in ("", "-wal")]
    report["archive"] = {
        "path": files[0],
        "occurrences": counts.occurrences,
        "projects": counts.projects,
        "last_7_days": census.memories_per_day(db, 7),
        "bytes": sum(stamp.size for stamp in map(discovery.stamp_of, files) if stamp),
    }
    report["ledgers"] |= {
        "ignored": counts.ignored,
        "bad_lines": counts.bad_lines,
        "bad_records": counts.bad_records,
        "skipped": [dataclasses.asdict(each) for each in counts.skipped],
        "last_append": counts.last_append,
        "files": counts.files,
    }


def _describe_ledgers(context: Runtime, db: Database, report: Reply) -> None:
    engine, roots = context.running, discovery.roots(context.paths, context.config)
    known = dict(engine.known) if engine else ledgers.stamps(db)
    unread, total = engine.backlog.snapshot() if engine else ({}, 0)
    if engine and len(known) > _SURVEYED:
        found = discovery.survey((), known, list(engine.caught))
        found.unreadable = engine.unreadable_folders
    else:
        found = discovery.survey(roots, known, known)
        report["ledgers"]["files"] = max(0, found.files - report["ledgers"]["ignored"])
    unread = {
        path: discovery.unread_bytes(known.get(path), now) for path, now in found.changed.items()
    } | unread
    behind = sum(unread.values())
    report["ledgers"] |= {
        "roots": roots,
        "watching": context.watcher.method if context.watcher else None,
        "bytes_behind": behind,
        "percent": min(99, int(100 - 100 * behind / max(total, behind))) if behind else 100,
    }
    for folder, why in list(found.unreadable.items())[:_SHOWN]:
        add_problem(
            report, OmwatchError("unreadable", f"Cannot list {folder}: {why}.", "Check its permissions.")
        )


def _describe_knowledge(context: Runtime, db: Database, report: Reply) -> None:
    settings = context.config.lean_ctx
    installed = settings.locate() is not None
    every, roots = progress.load(db), projects.roots(db)
    errors = {
        each.project_id: progress.pause_error(each.state, roots[each.project_id])
        for each in every
        if each.state.paused
    }
    if context.running:
        errors |= {id: each.error for id, each in context.running.knowledge.failures().items()}
    for error in list(errors.values())[:_SHOWN] if installed else ():
        add_problem(report, error)
    report["knowledge"] = {
        "enabled": settings.enabled,
        "installed": installed,
        "version": context.running.lean.last_version if context.running else None,
        "pending": sum(each.pending for each in every),
        "parked": sum(each.state is progress.State.PARKED for each in every),
        "last_error": next((str(error) for error in errors.values() if installed), None),
    }
    report["notices"] += [
        f"Lean Context has no room in {roots[each.project_id]}: it holds {each.other_rows} other rows."
        for each in every
        if installed and each.budget == 0 and each.state is progress.State.SYNCED
    ][:_SHOWN]


def _project(db: Database, folder: str, notes: Shelf) -> dict[str, Any]:
    project = projects.for_folder(db, folder)
    scopes = notes.scopes_of(project).visible if notes.every else ()
    known = next(iter(progress.load(db, project.id)), None)
    return {
        "id": project.id,
        "root": str(project.root),
        "memories": census.memories_in(db, projects.with_worktrees(db, project)),
        "notes": sum(
            each.scope in scopes and each.status_on(date.today()) == "active" for each in notes.notes
        ),
        "in_lean_context": known.present if known else 0,
        "budget": known.budget if known else None,
        "all": bool(known and known.include_all),
    }

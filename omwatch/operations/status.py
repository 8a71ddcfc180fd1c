"""Report the state of everything, with a cause and a fix for whatever is wrong."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from datetime import date
from typing import TYPE_CHECKING

import apsw

from omwatch import __version__, client
from omwatch.daemon import discovery
from omwatch.errors import OmwatchError, Refused
from omwatch.leanctx import progress
from omwatch.lookup.view import View
from omwatch.model.audience import Audience
from omwatch.notes import journal
from omwatch.operations.core import version
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import damage, macos_permissions
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.paths import Paths
from omwatch.privacy import exclusion
from omwatch.render import changes, keeping
from omwatch.render import status as wording
from omwatch.render.status import Report, ThisProject
from omwatch.repositories.project import Project
from omwatch.restoring import safety_copy
from omwatch.search import index
from omwatch.sources import loader
from omwatch.store import database, ledgers, projects, residue, sessions, statistics, usage
from omwatch.store.database import Database
from omwatch.system import git_program, lock, manifest, pi_settings
from omwatch.system.launcher import runnable
from omwatch.system.text import count

if TYPE_CHECKING:
    from omwatch.daemon.engine import Health

_SHOWN = 5
_CHECK_SECONDS = 1.0
_LOW_DISK_BYTES = 1 << 20


class StatusRequest(ProjectRequest, frozen=True, kw_only=True):
    text: bool = False
    """Also give the report in words."""
    verbose: bool = False
    """Put the details in `text` too."""
    problems_only: bool = False
    """Leave out the counts, whose cost grows with the archive."""


@operation()
def status(runtime: Runtime, request: StatusRequest, audience: Audience) -> Report:
    report, engine = _blank(), runtime.running
    health = engine.health() if engine else None
    _check_installation(runtime.paths, request.project, report)
    if error := journal.uncommitted(runtime.store(request), audience):
        if git_program.locate():
            _add_problem(report, error)
        else:
            report["notices"].append(
                f"Notes are saved, but have no history or undo. {git_program.how_to_install()}"
            )
    if runtime.stats and health:
        report["daemon"] = runtime.stats.describe()
        _describe_engine(runtime, health, report)
        if request.project and (refusal := macos_permissions.refusal_of(request.project)):
            _add_problem(report, refusal)
    try:
        _describe_protection(runtime, request, health, report)
        with runtime.readers.snapshot() as db:
            _describe_search(runtime, db, report)
            _describe_forgotten_text(db, health, report)
            if not request.problems_only:
                _describe_archive(runtime, db, report)
            if engine or not request.problems_only:
                _describe_ledgers(runtime, db, report, thorough=not request.problems_only)
            _describe_knowledge(runtime, db, health, report)
            project = projects.for_folder(db, request.project or "/")
            view = View(db, runtime.store(request), runtime.paths.levels, project, audience, "project")
            report["notices"] += [f"Cannot read {unreadable}." for unreadable in view.unreadable()[:_SHOWN]]
            if request.project and (
                excluded := exclusion.notice(db, runtime.config.exclude, request.project, runtime.paths.state)
            ):
                report["notices"].insert(0, excluded)
            if request.project and not request.problems_only:
                report["project"] = _project(view)
                if audience.is_owner and statistics.began_without_passages(db):
                    _announce_conversations_once(runtime, report)

    except Refused:
        raise
    except (apsw.Error, OmwatchError, OSError) as error:
        if health is None or health.can_write:
            _add_problem(report, database.explain(error, runtime.paths.archive))
    if request.text:
        report["text"] = wording.as_text(report, request.verbose)
    return report


def add_silent_daemon(report: Report, paths: Paths, silence: OmwatchError) -> Report:
    """Complete a report that was made from the files. `silence` is why the daemon gave none."""
    holder = lock.holder(paths)
    if holder and holder.role == "daemon":
        report["daemon"] = {"running": True, "pid": holder.pid}
        if isinstance(silence, client.NoDaemon):
            fix = (
                "It may still be starting, and it makes a lost socket again within seconds; see `omwatch logs`. "
                f"If this lasts: {client.RESTART}"
            )
            silence = OmwatchError("unresponsive", "The daemon is running but its socket is not there.", fix)
    elif isinstance(silence, client.NoDaemon) and manifest.may_be_idle(paths) and not version.problem(paths):
        return report
    # After an upgrade, the advice for a silent daemon would not work, or would not be enough.
    _add_problem(report, version.problem(paths) or silence)
    return report


def check_sessions_are_read(report: Report, paths: Paths) -> Report:
    """Two agent directories can share one archive through a link, and its daemon watches only its own."""
    roots = report["ledgers"].get("roots")
    if (
        roots
        and paths.sessions.is_dir()
        and not discovery.within(f"{os.path.realpath(paths.sessions)}/", tuple(roots))
    ):
        cause = f"The daemon of another agent directory has this archive, and does not read {paths.sessions}."
        _add_problem(
            report, OmwatchError("shared_archive", cause, f"Add that folder to `watch` in {paths.config}.")
        )
    return report


def _announce_conversations_once(runtime: Runtime, report: Report) -> None:
    if runtime.config.sessions.enabled and not runtime.paths.told_marker.exists():
        report["notices"].insert(0, f"New: {keeping.notice(runtime.policy, runtime.paths.config)}")
        with contextlib.suppress(OSError):  # it is then said again
            runtime.paths.told_marker.touch(0o600)


def _blank() -> Report:
    """The keys that are present whatever goes wrong."""
    return {
        "healthy": True,
        "version": __version__,
        "problems": [],
        "notices": [],
        "daemon": {"running": False, "pid": None},
        "ledgers": {
            "files": 0,
            "bytes_behind": 0,
            "bad_lines": 0,
            "bad_records": 0,
            "unknown_rows": 0,
            "ignored": 0,
            "skipped": [],
        },
        "archive": {"occurrences": 0, "passages": 0, "sessions": 0, "projects": 0, "bytes": 0},
        "knowledge": {"installed": False, "pending": 0, "last_error": None},
        "search": {"mode": "lexical", "caught_up": False},
        "safety_copy": None,
        "signals": [],
        "project": None,
    }


def _add_problem(report: Report, error: OmwatchError) -> None:
    error = macos_permissions.explain(error)
    problem: wording.Problem = {"code": error.code, "cause": error.cause, "fix": error.fix}
    if problem not in report["problems"]:
        report["problems"].append(problem)
    report["healthy"] = False


def _check_installation(paths: Paths, folder: str | None, report: Report) -> None:
    if error := version.problem(paths):
        _add_problem(report, error)
    if conflict := pi_settings.bridge_conflict(
        paths.agent, Project.containing(folder).root if folder else None
    ):
        _add_problem(report, conflict)
    if paths.state.exists() and shutil.disk_usage(paths.state).free < _LOW_DISK_BYTES:
        _add_problem(report, database.disk_full(paths.archive))


def _describe_engine(runtime: Runtime, health: Health, report: Report) -> None:
    for problem in health.problems:
        _add_problem(report, problem)
    report["signals"] = [
        {"session": session.id, "signal": signal.kind, "count": signal.count}
        for session, current in runtime.engine.activity.signals().items()
        for signal in current
    ]
    if health.events_error:
        report["ledgers"]["events_trouble"] = health.events_error
        report["notices"].append(health.events_error)


def _describe_protection(
    runtime: Runtime, request: StatusRequest, health: Health | None, report: Report
) -> None:
    paths, engine = runtime.paths, runtime.running
    if copy := safety_copy.record(paths):
        report["safety_copy"] = {"age_seconds": max(0.0, time.time() - copy.made), "bytes": copy.stamp[0]}
    if health and health.safety_copy_obstacle:
        report["notices"].append(str(health.safety_copy_obstacle))
    if lost := safety_copy.lost_notes(paths, runtime.store(request)):
        report["notices"].append(
            runnable(
                f"{count(lost, 'note')} of the safety copy went missing. Unless you deleted that, run `omwatch repair`."
            )
        )
    if engine:
        condition = engine.condition(_CHECK_SECONDS)
    else:
        condition = "unchecked" if lock.holder(paths) else damage.condition_at_rest(paths)
    if engine and condition == "unchecked" and not (health and health.problems):
        report["notices"].append(
            "The archive is being checked, since it changed while omwatch was not writing it."
        )
    for error in damage.find(paths, runtime.readers, condition):
        _add_problem(report, error)


def _describe_search(runtime: Runtime, db: Database, report: Report) -> None:
    enabled = "semantic" in manifest.parts(runtime.paths)
    error = enabled and runtime.embedder.error()
    report["search"] = {
        "mode": "hybrid" if enabled and not error else "lexical",
        "caught_up": index.is_complete(db),
    }
    if error:
        _add_problem(report, error)


def _describe_archive(runtime: Runtime, db: Database, report: Report) -> None:
    counts = statistics.take(db)
    report["notices"][:0] = exclusion.advice(db, runtime.config.exclude, runtime.paths.state)
    files = [str(runtime.paths.archive) + suffix for suffix in ("", "-wal")]
    report["archive"] = {
        "path": files[0],
        "occurrences": counts.occurrences,
        "passages": counts.passages,
        "sessions": sessions.count(db, list(projects.roots(db))),
        "projects": counts.projects,
        "last_7_days": statistics.memories_per_day(db, 7),
        "bytes": sum(stamp.size for stamp in map(loader.stamp_of, files) if stamp),
        "by_kind": usage.by_kind(db, runtime.paths.usage, quickly=True)
        if runtime.paths.archive.exists()
        else {},
    }
    report["ledgers"] |= {
        "ignored": counts.ignored,
        "bad_lines": counts.bad_lines,
        "bad_records": counts.bad_records,
        "unknown_rows": counts.unknown_rows,
        "skipped": [
            {"path": skipped.path, "offset": skipped.offset, "reason": skipped.reason}
            for skipped in counts.skipped
        ],
        "last_append": counts.last_append,
        "files": counts.files,
    }


def _describe_forgotten_text(db: Database, health: Health | None, report: Report) -> None:
    """An obstacle is a problem only while it keeps forgotten text on the disk."""
    obstacle = health.cleanup_obstacle if health else None
    if residue.in_files(db) or (obstacle and residue.logged_sessions(db)):
        report["notices"].append(changes.still_in_files(obstacle))
        if obstacle:
            _add_problem(report, obstacle)
    elif obstacle:
        report["notices"].append(str(obstacle))


def _describe_ledgers(runtime: Runtime, db: Database, report: Report, thorough: bool) -> None:
    engine, roots = runtime.running, discovery.roots(runtime.paths, runtime.config)
    if engine:
        backlog = engine.progress()
        known, found = engine.look_around(thorough)
        queued, total = backlog.unread, backlog.total
    else:
        known, queued, total = ledgers.stamps(db, runtime.policy), {}, 0
        found = discovery.survey(roots, known, known)
    if found.is_complete:
        report["ledgers"]["files"] = max(0, found.files - report["ledgers"]["ignored"])
    unread = {
        path: discovery.unread_bytes(known.get(path), now) for path, now in found.changed.items()
    } | queued
    behind = sum(unread.values())
    report["ledgers"] |= {
        "roots": [
            roots[0],
            *(root for root in roots[1:] if root in runtime.config.watch or os.path.exists(root)),
        ],
        "watching": engine.watching if engine else None,
        "bytes_behind": behind,
        "percent": min(99, int(100 - 100 * behind / max(total, behind))) if behind else 100,
    }
    for folder, why in list(found.unreadable.items())[:_SHOWN]:
        _add_problem(
            report, OmwatchError("unreadable", f"Cannot list {folder}: {why}.", "Check its permissions.")
        )


def _describe_knowledge(runtime: Runtime, db: Database, health: Health | None, report: Report) -> None:
    settings = runtime.config.lean_ctx
    installed = settings.locate() is not None
    every, roots = progress.load(db), projects.roots(db)
    failing = {
        state.project_id: progress.pause_error(state.state, roots[state.project_id])
        for state in every
        if state.state.paused
    }
    failing |= health.lean_ctx_failures if health else {}
    for error in list(failing.values())[:_SHOWN] if installed else ():
        _add_problem(report, error)
    report["knowledge"] = {
        "enabled": settings.enabled,
        "installed": installed,
        "version": health.lean_ctx_version if health else None,
        "pending": sum(state.pending for state in every),
        "parked": sum(state.state is progress.StoreState.PARKED for state in every),
        "last_error": next((str(error) for error in failing.values() if installed), None),
    }
    report["notices"] += [
        f"Lean Context has no room in {roots[state.project_id]}: it holds {state.other_rows} other rows."
        for state in every
        if installed and state.budget == 0 and state.state is progress.StoreState.SYNCED
    ][:_SHOWN]


def _project(view: View) -> ThisProject:
    known = next(iter(progress.load(view.db, view.project.id)), None)
    return {
        "id": view.project.id,
        "root": str(view.project.root),
        "memories": statistics.memories_in(view.db, view.project_ids),
        "sessions": sessions.count(view.db, view.project_ids),
        "notes": view.count_own_notes(date.today()),
        "in_lean_context": known.present if known else 0,
        "budget": known.budget if known else None,
        "all": bool(known and known.include_all),
    }

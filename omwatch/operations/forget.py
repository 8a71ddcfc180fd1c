"""Forgetting a memory, a session or a project: first what would go, then, once confirmed, the deed."""

from __future__ import annotations

import os
import time
from datetime import date
from pathlib import Path

from omwatch import audit
from omwatch.archive import memories, projects
from omwatch.archive.database import Database, transaction
from omwatch.archive.ids import parse_prefix, resolve_prefix
from omwatch.archive.occurrences import occurrences_of
from omwatch.engine import catch_up, upkeep
from omwatch.errors import OmwatchError, Refused
from omwatch.knowledge import facts, progress
from omwatch.knowledge.reconciler import SyncState
from omwatch.notes.note import Change, Note
from omwatch.operations import notes
from omwatch.operations.runtime import Runtime
from omwatch.paths import shorten
from omwatch.project import Project
from omwatch.protocol import Reply, Request
from omwatch.retention import erasure, selection, tombstones
from omwatch.retention.erasure import ErasurePlan
from omwatch.retention.tombstones import Tombstone
from omwatch.scrub import scrub

_SAMPLES = 10
_SCRUB_SECONDS = 5.0


def forget(context: Runtime, request: Request) -> Reply:
    if (note := _note_named(context, request)) is not None:
        return _forget_note(context, request, note)
    engine = context.engine
    # What is still unread would otherwise arrive afterwards, with no tombstone.
    unread = [f"{each} Run this again once it can be read." for each in catch_up.read_ledgers(engine)[1]]
    if not request.flag("confirm"):
        with context.readers.snapshot() as db:
            return _plan(db, request)[1] | {"forgotten": 0}

    def carry_out(db: Database) -> tuple[Reply, ErasurePlan]:
        with transaction(db):
            stones, preview = _plan(db, request)
            tombstones.add(context.paths.tombstones, stones)
            return preview, upkeep.enforce_tombstones(db, context.paths)

    preview, doomed = engine.writer.call(carry_out)
    audit.erase(context.paths.audit, {each[1] for each in doomed.occurrences.values()} | {preview["target"]})
    engine.caught.clear()  # the index starts afresh, so the next flush has work to do
    touched = {project_id for project_id, _, _ in doomed.occurrences.values()}
    knowledge, failures = catch_up.reconcile(engine, touched)
    with context.readers.snapshot() as db:
        errors = unread + [
            f"Its Lean Context facts will be removed once this is mended. {each}" for each in failures
        ]
        errors += _stranded_facts(db, doomed) if knowledge is not SyncState.FAILED else []
    deadline = time.monotonic() + _SCRUB_SECONDS
    while not (scrubbed := engine.writer.call(erasure.scrub)) and time.monotonic() < deadline:
        time.sleep(0.1)
    engine.unscrubbed = not scrubbed
    catch_up.await_index(engine)
    return preview | {
        "forgotten": len(doomed.occurrences),
        "scrubbed": scrubbed,
        "knowledge": knowledge,
        "errors": errors,
    }


def _stranded_facts(db: Database, doomed: ErasurePlan) -> list[str]:
    """`lean-ctx` can only work in a folder that exists."""
    lost = {(project_id, memory_id) for project_id, _, memory_id in doomed.occurrences.values()}
    return [
        f"Lean Context still has facts of it for {projects.root_of(db, project_id)}. They go at the next "
        "`omwatch sync` at which that folder exists, with the remote that it had, and `lean-ctx` is installed."
        for project_id in {project_id for project_id, _ in lost}
        if progress.load(db, project_id)[0].revision < progress.load(db, project_id)[0].wanted_revision
        and any((project_id, facts.memory_id(key)) in lost for key in progress.sent(db, project_id))
    ]


def _note_named(context: Runtime, request: Request) -> Note | None:
    if (typed := request.optional("id", str)) is None:
        return None
    prefix = parse_prefix(typed)
    with context.view(request) as view:
        found = {note.id: note for note in view.shelf.notes if note.id.startswith(prefix)}
        return (
            found[resolve_prefix(prefix, list({*found, *view.ids_starting(prefix)}), "")] if found else None
        )


def _forget_note(context: Runtime, request: Request, note: Note) -> Reply:
    sample = {"id": note.id, "text": scrub(note.statement, 200)}
    reply = {
        "kind": "note",
        "target": note.id,
        "samples": [sample],
        "file": str(context.store(request) / note.file),
    }
    if not request.flag("confirm"):
        return reply | {"forgotten": 0}
    with notes.writing(context, request) as opened:
        opened.change(note, Change(note.id, str(date.today()), forgotten=True))
    return reply | {"forgotten": 1, **notes.outcome(opened)}


def _plan(db: Database, request: Request) -> tuple[list[Tombstone], Reply]:
    typed, session = request.optional("id", str), request.optional("session", str)
    if (typed is not None) + (session is not None) + request.flag("whole_project") != 1:
        raise Refused("bad_request", "Name one thing to forget.", "Give `id`, `session` or `whole_project`.")
    project = projects.for_folder(db, request.path("project"))
    family = projects.with_worktrees(db, project)
    if typed is not None:
        prefix = parse_prefix(typed)
        target = resolve_prefix(prefix, memories.ids_starting(db, family, prefix), shorten(project.root))
        kind, stones = "memory", selection.for_memory(db, family, target)
    elif session is not None:
        found = selection.find_session(db, session, family)
        kind, target, stones = "session", found.id, selection.for_sessions(db, [found])
    else:
        # Only the very folder that was named: a mistyped one must not stand for the project around it.
        named = Project(Path(os.path.realpath(request.path("project"))))
        kind, target, stones = (
            "project",
            str(named.root),
            selection.for_sessions(db, selection.sessions_in(db, named)),
        )
        if not stones and project != named and named.root.exists():
            raise Refused(
                "not_a_project", f"{named.root} is only a part of the project {project.root}.", "Name that."
            )
    if not stones:
        raise OmwatchError(
            "not_found", f"Nothing is archived for the {kind} {target}.", "There is nothing to forget."
        )
    return stones, {"kind": kind, "target": target, **_describe(db, erasure.covered_by(db, stones))}


def _describe(db: Database, doomed: ErasurePlan) -> Reply:
    memories = {memory_id: project_id for project_id, _, memory_id in doomed.occurrences.values()}
    samples = [occurrences_of(db, [memories[id]], id)[0] for id in list(memories)[:_SAMPLES]]
    bystanders = list(erasure.bystanders(db, doomed))
    reflections = {each.memory_id: each.content for each in bystanders if each.lost_supports}
    return {
        "occurrences": len(doomed.occurrences),
        "memories": len(memories),
        "sessions": len({each[:2] for each in doomed.occurrences.values()}),
        "evidence": len(doomed.evidence),
        "samples": [{"id": each.memory_id, "text": scrub(each.content, 200)} for each in samples],
        "reflections": [{"id": id, "text": scrub(content, 200)} for id, content in reflections.items()],
        "shared_evidence": sorted({each.memory_id for each in bystanders} - reflections.keys()),
    }

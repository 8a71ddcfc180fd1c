"""Forgetting a memory, a session or a project: first what would go, then, once confirmed, the deed."""

from __future__ import annotations

import time

from omwatch.archive import erasure, projects, recall, tombstones
from omwatch.archive import forget as archive
from omwatch.archive.database import Database, transaction
from omwatch.archive.erasure import Doomed
from omwatch.archive.tombstones import Tombstone
from omwatch.daemon import catch_up, upkeep
from omwatch.daemon.context import Context
from omwatch.errors import OmwatchError, Refused
from omwatch.paths import shorten
from omwatch.protocol import Reply, Request
from omwatch.scrub import scrub

_SAMPLES = 10
_SCRUB_SECONDS = 5.0


def forget(context: Context, request: Request) -> Reply:
    engine = context.engine
    catch_up.read_ledgers(engine)  # what is still unread would otherwise arrive afterwards, with no tombstone
    if not request.flag("confirm"):
        with context.readers.snapshot() as db:
            return _plan(db, request)[1] | {"forgotten": 0}

    def carry_out(db: Database) -> tuple[Reply, Doomed]:
        with transaction(db):
            stones, preview = _plan(db, request)
            tombstones.add(context.paths.tombstones, stones)
            return preview, upkeep.enforce_tombstones(db, context.paths)

    preview, doomed = engine.writer.call(carry_out)
    engine.caught.clear()  # the index starts afresh, so the next flush has work to do
    knowledge, errors = catch_up.reconcile(
        engine, {project_id for project_id, _, _ in doomed.occurrences.values()}
    )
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


def _plan(db: Database, request: Request) -> tuple[list[Tombstone], Reply]:
    typed, session = request.optional("id", str), request.optional("session", str)
    if (typed is not None) + (session is not None) + request.flag("whole_project") != 1:
        raise Refused("bad_request", "Name one thing to forget.", "Give `id`, `session` or `whole_project`.")
    project = projects.for_folder(db, request.path("project"))
    family = projects.with_worktrees(db, project)
    if typed is not None:
        prefix = recall.parse_prefix(typed)
        target = recall.only(prefix, recall.ids_starting(db, family, prefix), shorten(project.root))
        kind, stones = "memory", archive.for_memory(db, family, target)
    elif session is not None:
        found = archive.find_session(db, session, family)
        kind, target, stones = "session", found.id, archive.for_session(db, found)
    else:
        kind, target, stones = "project", str(project.root), archive.for_project(db, project.id)
    if not stones:
        raise OmwatchError(
            "not_found", f"Nothing is archived for the {kind} {target}.", "There is nothing to forget."
        )
    return stones, {"kind": kind, "target": target, **_describe(db, erasure.covered_by(db, stones))}


def _describe(db: Database, doomed: Doomed) -> Reply:
    memories = {memory_id: project_id for project_id, _, memory_id in doomed.occurrences.values()}
    samples = [recall.occurrences_of(db, [memories[id]], id)[0] for id in list(memories)[:_SAMPLES]]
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

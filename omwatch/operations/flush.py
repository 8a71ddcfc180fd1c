"""The barrier: when a flush answers, all that was in the ledger before it was sent is archived."""

from __future__ import annotations

import os
import time

from omwatch.engine import discovery
from omwatch.engine.agenda import Priority, ReadJob
from omwatch.engine.engine import Engine
from omwatch.errors import OmwatchError
from omwatch.ingest.reading import NamedLeaf, ReadRequest
from omwatch.ledger.entry import Header
from omwatch.ledger.file import Stamp
from omwatch.operations.runtime import Runtime
from omwatch.project import Project
from omwatch.protocol import Reply, Request

# `remember` is flushed before the tool runs, so the room is checked once its fact has had time to land.
_ROOM_CHECK_DELAY = {"start": 0.0, "remember": 1.0}


def flush(context: Runtime, request: Request) -> Reply:
    began = time.monotonic()
    deadline = began + request.timeout
    engine, path = context.engine, os.path.realpath(request.path("session_file"))
    engine.check_in_place()
    reason = request.optional("reason", str) or "lookup"
    archived, project_id = archive(engine, request, path, deadline)
    context.flush_seconds.append(time.monotonic() - began)
    if project_id is None and request.fields.get("cwd"):
        project_id = Project.containing(request.path("cwd")).id  # a new session has no file yet
    if project_id and reason in _ROOM_CHECK_DELAY:
        engine.knowledge.recheck(project_id, _ROOM_CHECK_DELAY[reason])
    patience = deadline - time.monotonic() if reason == "lookup" else 0
    return {"archived": archived, "knowledge": engine.knowledge.wait(project_id, patience)}


def archive(engine: Engine, request: Request, path: str, deadline: float) -> tuple[int, str | None]:
    leaf_id = _leaf_id(request)
    waiting = engine.writer.has_work_on(path)
    stamp, caught = discovery.stamp_of(path), engine.caught.get(path)
    outside = not discovery.within(path, engine.roots)
    if outside:
        engine.named.pop(path, None)
        engine.named[path] = time.time()
    if caught and not waiting and caught.stamp == stamp and leaf_id in (None, caught.leaf_id):
        return 0, caught.project_id
    engine.settings.reload()  # an `exclude` that was just added must already hold
    [job] = engine.writer.submit([ReadJob(_look(request, path, leaf_id, stamp, outside), Priority.FLUSH)])
    if not engine.writer.wait(job, deadline - time.monotonic()):
        failure = engine.writer.failure
        why = str(failure.error) if failure else "It carries on in the background."
        raise OmwatchError("behind", "The archive has not caught up with this ledger yet.", why)
    return job.archived, job.result.ledger.project_id if job.result.ledger else None


def _leaf_id(request: Request) -> str | None:
    """'' for an explicit null, which is the root; None if no leaf is named."""
    if request.fields.get("leaf_id", "") is None:
        return ""
    leaf_id = request.optional("leaf_id", str)
    return leaf_id if leaf_id and leaf_id.isprintable() else None


def _look(
    request: Request, path: str, leaf_id: str | None, stamp: Stamp | None, remember: bool
) -> ReadRequest:
    session_id, cwd = request.optional("session_id", str) or "", request.optional("cwd", str) or ""
    usable = (session_id + cwd).isprintable()
    sent_at = request.optional("session_bytes", int)
    return ReadRequest(
        path,
        leaf=NamedLeaf(leaf_id, stamp.size if sent_at is None else sent_at)
        if stamp and leaf_id is not None
        else None,
        stand_in=Header(session_id, cwd) if session_id and cwd and usable else None,
        remember=remember,
    )

"""The barrier: when a flush answers, all that was in the ledger before it was sent is archived."""

from __future__ import annotations

import os
import time

from omwatch import protocol
from omwatch.model.audience import Audience
from omwatch.model.entry import Header
from omwatch.operations import requests, results
from omwatch.operations.runtime import Runtime
from omwatch.repositories import identify, registry

# `remember` is flushed before the tool runs, so the room is checked once its fact has had time to land.
_ROOM_CHECK_DELAY = {"start": 0.0, "remember": 1.0}


def flush(runtime: Runtime, request: requests.Flush, audience: Audience) -> results.Flushed:
    began, timeout, engine = time.monotonic(), request.timeout_ms / 1000, runtime.engine
    engine.check_in_place()
    archived, project_id = engine.flush(
        request.session_file,
        timeout,
        request.leaf_id,
        request.session_bytes,
        _fallback_header(request),
    )
    if runtime.vitals:
        runtime.vitals.note_flush(time.monotonic() - began)
    reason = request.reason or "lookup"
    # A new session has no file yet, and one that is resumed may be in a folder that has been renamed.
    if request.cwd and (
        project_id is None or reason == "start" or _has_moved(runtime, project_id, request.cwd)
    ):
        known = registry.read(runtime.paths.state)
        project_id = identify.look_around(
            known, identify.root_for(known, protocol.absolute("cwd", request.cwd))
        ).id
    if project_id:
        engine.lean_context.ask_if_new(project_id)
    if project_id and reason in _ROOM_CHECK_DELAY:
        engine.lean_context.recheck(project_id, _ROOM_CHECK_DELAY[reason])
    patience = began + timeout - time.monotonic() if reason == "lookup" else 0
    return {"archived": archived, "knowledge": engine.lean_context.wait(project_id, patience)}


def _has_moved(runtime: Runtime, project_id: str, cwd: str) -> bool:
    folder = registry.read(runtime.paths.state).folder(project_id)
    return folder is not None and os.path.isabs(cwd) and not f"{cwd}/".startswith(f"{folder.root}/")


def _fallback_header(request: requests.Flush) -> Header | None:
    if request.session_id and request.cwd and (request.session_id + request.cwd).isprintable():
        return Header(request.session_id, request.cwd)
    return None

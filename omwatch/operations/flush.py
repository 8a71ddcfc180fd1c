"""Archive everything that is in a session file now.

When a flush answers, all that was in the file before it was sent is archived and searchable. It is carried out even if
its client has gone. A file that does not exist yet is remembered. If time runs out, the error is `behind`.
"""

from __future__ import annotations

import os
import time
from typing import TypedDict

import msgspec

from omwatch import protocol
from omwatch.model.audience import Audience
from omwatch.model.entry import Header
from omwatch.notes import core_marker
from omwatch.operations.core.operation import BaseRequest, Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import AbsolutePath
from omwatch.repositories import identify, registry

# `remember` is flushed before the tool runs, so the room is checked once its fact has had time to land.
_ROOM_CHECK_DELAY = {"start": 0.0, "remember": 1.0}


class FlushRequest(BaseRequest, frozen=True, kw_only=True):
    session_file: AbsolutePath
    leaf_id: str | msgspec.UnsetType | None = msgspec.UNSET
    """The current leaf. Null is the root, and an unknown id changes nothing."""
    reason: str | None = None
    """`lookup`, the default, also waits for Lean Context. `start` and `remember` have its room checked.
    `recall`, `compact`, `tree` and `shutdown` wait for the archive only.
    """
    session_bytes: int | None = None
    """The file's size when the flush was sent. An entry appended since then outranks `leaf_id`."""
    session_id: str | None = None
    """The session's id. With `cwd`, it identifies a file that does not exist yet or has lost its header."""
    cwd: str | None = None


class FlushResult(TypedDict):
    archived: int
    """The records that this flush added."""
    knowledge: str
    """Lean Context's state: `synced`, `pending`, `failed` or `off`."""


@operation(Runs.WITH_THE_LOCK)
def flush(runtime: Runtime, request: FlushRequest, audience: Audience) -> FlushResult:
    began, timeout, engine = time.monotonic(), request.timeout, runtime.engine
    engine.check_in_place()
    archived, project_id = engine.flush(
        request.session_file,
        timeout,
        _leaf_id(request),
        request.session_bytes,
        _fallback_header(request),
    )
    if runtime.stats:
        runtime.stats.note_flush(time.monotonic() - began)
    reason = request.reason or "lookup"
    if reason == "start":  # a note may have been made core by hand
        core_marker.refresh(runtime.paths, runtime.paths.store(runtime.config.store))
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


def _leaf_id(request: FlushRequest) -> str | None:
    """'' is the root, and None names no leaf."""
    if request.leaf_id is None:
        return ""
    return request.leaf_id if request.leaf_id and request.leaf_id.isprintable() else None


def _has_moved(runtime: Runtime, project_id: str, cwd: str) -> bool:
    folder = registry.read(runtime.paths.state).folder(project_id)
    return folder is not None and os.path.isabs(cwd) and not f"{cwd}/".startswith(f"{folder.root}/")


def _fallback_header(request: FlushRequest) -> Header | None:
    if request.session_id and request.cwd and (request.session_id + request.cwd).isprintable():
        return Header(request.session_id, request.cwd)
    return None

"""Every operation by name. Each is written once, and serves the socket and the command line alike."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import NamedTuple

from omwatch import protocol
from omwatch.archive import database
from omwatch.errors import OmwatchError, Refused, nearest
from omwatch.operations.runtime import Runtime
from omwatch.protocol import Reply, Request

Handler = Callable[[Runtime, Request], Reply]


class Operation(NamedTuple):
    module: str
    """In `handlers`, where the function has the operation's name. It is imported on first use."""
    writes: bool = False


OPERATIONS = {
    "flush": Operation("flush", writes=True),
    "sync": Operation("sync", writes=True),
    "forget": Operation("forget", writes=True),
    "progress": Operation("sync"),
    "status": Operation("status"),
    "recall": Operation("recall"),
    "search": Operation("search"),
    "relay": Operation("relay"),
    "privacy": Operation("privacy", writes=True),
    "judge": Operation("guard"),
    "brief": Operation("brief"),
    "context": Operation("context"),
    **{
        f"note_{verb}": Operation("notes")
        for verb in ("add", "close", "undo", "list", "import", "export", "init")
    },
}


def perform(context: Runtime, request: Request) -> Reply:
    try:
        return _handler(request.op)(context, request)
    except Exception as error:
        raise database.explain(error, context.paths.archive) from None


def answer(context: Runtime, line: bytes) -> Reply:
    try:
        return {"ok": True, **perform(context, protocol.parse_request(line))}
    except OmwatchError as error:
        return protocol.failure(error)


@functools.cache
def _handler(op: str) -> Handler:
    if op not in OPERATIONS:
        raise Refused("unknown_op", f"Unknown op {op[:40]!r}.", nearest(op[:40], OPERATIONS))
    handler: Handler = getattr(importlib.import_module(f"omwatch.operations.{OPERATIONS[op].module}"), op)
    return handler

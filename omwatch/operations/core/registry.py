"""Find an operation by its name, and run it in this process."""

from __future__ import annotations

import contextlib
import functools
import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any

from omwatch import operations, protocol
from omwatch.errors import OmwatchError, Refused, nearest
from omwatch.model.audience import OWNER, UNATTENDED, Audience, AudienceKind
from omwatch.operations.core.operation import Operation
from omwatch.operations.core.runtime import Runtime
from omwatch.protocol import Reply
from omwatch.repositories import registry as project_registry
from omwatch.store import database


@functools.cache
def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(operations.__path__) if not module.ispkg]


@functools.cache
def load(op: str) -> Operation[Any, Any]:
    if op not in names():
        raise Refused("unknown_op", f"Unknown op {op[:40]!r}.", nearest(op[:40], names()))
    found: Operation[Any, Any] = getattr(importlib.import_module(f"{operations.__name__}.{op}"), op)
    return found


def perform(runtime: Runtime, op: str, fields: Mapping[str, object], audience: Audience) -> Any:
    found = load(op)
    try:
        with project_registry.previewing() if found.runs.only_reads else contextlib.nullcontext():
            return found(runtime, found.parse(fields), audience)
    except Exception as error:
        raise database.explain(error, runtime.paths.archive) from None


def answer(runtime: Runtime, line: bytes) -> Reply:
    """The reply to one line from the socket."""
    try:
        request = protocol.parse_request(line)
        return {"ok": True, **perform(runtime, request.op, request.fields, _audience_of(request))}
    except OmwatchError as error:
        return protocol.failure(error)


def _audience_of(request: protocol.Request) -> Audience:
    """A tool sends `agent`, and a command in an agent's shell sends `in_pi`. With neither, the owner is asking."""
    if not (request.flag("agent") or request.op == "relay"):
        return UNATTENDED if request.flag("in_pi") else OWNER
    can_confirm = request.optional("can_confirm", bool)
    if can_confirm is None:
        can_confirm = request.op in ("recall", "relay")
    return Audience(AudienceKind.AGENT, can_confirm, tuple(request.strings("confirmed")))

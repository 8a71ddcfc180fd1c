"""Performing an operation in this process, for the socket and the command line alike."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

from omwatch import protocol
from omwatch.errors import OmwatchError
from omwatch.model.audience import Audience
from omwatch.operations import wire
from omwatch.operations.requests import OPERATIONS, Request
from omwatch.operations.runtime import Runtime
from omwatch.protocol import Reply
from omwatch.store import database

R = TypeVar("R")


def perform(runtime: Runtime, request: Request[R], audience: Audience) -> R:
    try:
        return cast(R, function_of(request.op)(runtime, request, audience))
    except Exception as error:
        raise database.explain(error, runtime.paths.archive) from None


def answer(runtime: Runtime, line: bytes) -> Reply:
    try:
        return {"ok": True, **perform(runtime, *wire.parse(protocol.parse_request(line)))}
    except OmwatchError as error:
        return protocol.failure(error)


@functools.cache
def function_of(op: str) -> Callable[[Runtime, Any, Audience], object]:
    module = importlib.import_module(f"omwatch.operations.{OPERATIONS[op].module}")
    return cast(Callable[..., object], getattr(module, op))

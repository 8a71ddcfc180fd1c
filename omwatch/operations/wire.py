"""Requests and their audiences, to and from the fields of a line on the socket. Unknown fields are ignored."""

from __future__ import annotations

import dataclasses
import functools
import typing
from collections.abc import Callable
from typing import Any

from omwatch import protocol
from omwatch.errors import Refused, nearest
from omwatch.model.audience import OWNER, UNATTENDED, Audience, AudienceKind
from omwatch.operations.requests import OPERATIONS, AbsolutePath, LeafId, Milliseconds, Request, Scope

_Reader = Callable[[protocol.Request, str], Any]
"""Gives the value of a field that is there, or None if that counts as absent."""


def parse(line: protocol.Request) -> tuple[Request[Any], Audience]:
    if (kind := OPERATIONS.get(line.op)) is None:
        raise Refused("unknown_op", f"Unknown op {line.op[:40]!r}.", nearest(line.op[:40], OPERATIONS))
    given = {}
    for name, key, read, is_required in _fields_of(line.op):
        if key in line.fields and (found := read(line, key)) is not None:
            given[name] = found
        elif is_required:
            line.required(key, str)
    return kind(**given), _audience(line)


def fields(request: Request[Any], audience: Audience) -> dict[str, Any]:
    """The reverse of `parse`."""
    found = {key: getattr(request, name) for name, key, _, _ in _fields_of(request.op)}
    found = {key: each for key, each in found.items() if each is not None}
    if found.get("leaf_id") == "":
        found["leaf_id"] = None
    if audience.kind is AudienceKind.AGENT:
        return found | {"agent": True, "can_confirm": audience.can_confirm, "confirmed": audience.confirmed}
    return found | {"in_pi": not audience.is_owner}


def _audience(line: protocol.Request) -> Audience:
    """The extension sends `agent`, and a command in an agent's shell `in_pi`. With neither, it is the owner."""
    if not (line.flag("agent") or line.op == "relay"):
        return UNATTENDED if line.flag("in_pi") else OWNER
    # The first extension asks the user about whatever a recall holds back, without saying that it can.
    can_confirm = line.optional("can_confirm", bool)
    if can_confirm is None:
        can_confirm = line.op in ("recall", "relay")
    return Audience(AudienceKind.AGENT, can_confirm, tuple(line.strings("confirmed")))


def _path(line: protocol.Request, key: str) -> str | None:
    return line.path(key) if line.fields.get(key) else None


def _leaf_id(line: protocol.Request, key: str) -> str | None:
    if line.fields.get(key, "") is None:
        return ""
    leaf_id = line.optional(key, str)
    return leaf_id if leaf_id and leaf_id.isprintable() else None


_READERS: dict[object, _Reader] = {
    **dict.fromkeys((str, str | None), lambda line, key: line.optional(key, str)),
    **dict.fromkeys((bool, bool | None), lambda line, key: line.optional(key, bool)),
    int | None: lambda line, key: line.optional(key, int),
    tuple[str, ...]: lambda line, key: tuple(line.strings(key)),
    tuple[AbsolutePath, ...]: lambda line, key: tuple(
        protocol.absolute(key, each) for each in line.strings(key)
    ),
    AbsolutePath: protocol.Request.path,
    AbsolutePath | None: _path,
    LeafId: _leaf_id,
    Milliseconds: lambda line, _: line.timeout * 1000,
    Scope: lambda line, key: line.choice(key, typing.get_args(Scope), "project"),
}


@functools.cache
def _fields_of(op: str) -> list[tuple[str, str, _Reader, bool]]:
    """Each field's name, its key on the socket, its reader, and whether it is required."""
    return [
        (
            each.name,
            each.metadata.get("on the socket", each.name),
            _READERS[each.type],
            each.default is dataclasses.MISSING,
        )
        for each in OPERATIONS[op].fields()
    ]

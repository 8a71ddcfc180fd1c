"""The socket protocol: one JSON object per line, each way. No I/O happens here."""

from __future__ import annotations

import json
import math
from codecs import BOM_UTF8
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, TypeVar

from omwatch.errors import OmwatchError, Refused, nearest

VERSION = 1
MAX_REQUEST_BYTES = 1 << 20
DEFAULT_TIMEOUT_MS = 5000
MAX_TIMEOUT_MS = 3_600_000

Reply = dict[str, Any]
T = TypeVar("T")

_COMPACT = json.JSONEncoder(separators=(",", ":"))
_KINDS = {str: "a string", bool: "true or false", int: "a whole number", list: "an array", dict: "an object"}


class Request(NamedTuple):
    """A request whose fields are checked as they are read, so unknown ones are ignored."""

    op: str
    fields: Mapping[str, Any]

    def optional(self, name: str, kind: type[T]) -> T | None:
        value = self.fields.get(name)
        if value is not None and type(value) is not kind:
            raise _bad(f"`{name}` must be {_KINDS[kind]}.")
        return value

    def required(self, name: str, kind: type[T]) -> T:
        value = self.optional(name, kind)
        if value is None:
            raise _bad(f"`{self.op}` needs `{name}`.")
        return value

    def flag(self, name: str) -> bool:
        return bool(self.optional(name, bool))

    def strings(self, name: str) -> list[str]:
        values = self.optional(name, list) or []
        if not all(isinstance(value, str) for value in values):
            raise _bad(f"`{name}` must be an array of strings.")
        return values

    def choice(self, name: str, choices: Collection[str], default: str) -> str:
        value = self.optional(name, str)
        if value is not None and value not in choices:
            raise Refused("bad_request", f"Unknown {name} {value[:40]!r}.", nearest(value[:40], choices))
        return value or default

    def path(self, name: str) -> str:
        return absolute(name, self.required(name, str))

    @property
    def timeout(self) -> float:
        """How long the client will wait, in seconds."""
        value = self.fields.get("timeout_ms")
        if value is None:
            value = DEFAULT_TIMEOUT_MS
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise _bad("`timeout_ms` must be a number that is not negative.")
        return float(min(value, MAX_TIMEOUT_MS)) / 1000


def absolute(name: str, path: str) -> str:
    try:
        valid = path.startswith("/") and b"\0" not in path.encode(errors="surrogateescape")
    except UnicodeError:
        valid = False
    if not valid or len(path) > 4096:
        raise _bad(f"`{name}` must be an absolute path.")
    return path


def parse_request(line: bytes) -> Request:
    try:
        fields = json.loads(line.removeprefix(BOM_UTF8).decode())
    except (ValueError, RecursionError):
        raise _bad("The request is not valid JSON.") from None
    if not isinstance(fields, dict):
        raise _bad("The request must be a JSON object.")
    version = fields.get("v", VERSION)
    if type(version) is not int or version != VERSION:
        raise Refused(
            "bad_version",
            f"This daemon speaks protocol {VERSION}, and the request does not.",
            "Run `omwatch install` to bring the daemon and the extension to one version.",
        )
    if not isinstance(fields.get("op"), str):
        raise _bad("The request needs an `op`.")
    return Request(fields["op"], fields)


def encode(message: Mapping[str, Any]) -> bytes:
    return _COMPACT.encode(message).encode() + b"\n"


def failure(error: OmwatchError) -> Reply:
    detail = {"code": error.code, "message": str(error), "refused": isinstance(error, Refused)}
    return {"ok": False, "error": detail}


def unwrap(reply: Reply) -> Reply:
    """The data of a reply. A failure is raised as the error that it describes."""
    if not reply.pop("ok"):
        detail = reply["error"]
        raise (Refused if detail.get("refused") else OmwatchError)(detail["code"], detail["message"])
    return reply


def _bad(cause: str) -> Refused:
    return Refused("bad_request", cause, "See docs/reference/socket.md.")

"""Lines to entries. A bad line never costs more than itself."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from omwatch.ledger.parse import BadLine, last_object_start, parse_object, trim

SOURCE_TYPES = frozenset({"message", "custom_message", "branch_summary"})
SWITCH = "omwatch.persistence"

_MAX_FUSED = 8


@dataclass(frozen=True)
class Header:
    session_id: str
    cwd: str
    parent_session: str | None = None
    version: int = 3


@dataclass(slots=True)  # not frozen: that would double the cost of making one per line
class Entry:
    id: str
    type: str
    offset: int
    line: bytes
    """The evidence: exactly the bytes at `offset`."""
    fields: dict[str, Any]

    @property
    def parent_id(self) -> str | None:
        return self._text("parentId")

    @property
    def timestamp(self) -> str | None:
        return self._text("timestamp")

    @property
    def custom_type(self) -> str | None:
        return self._text("customType") if self.type == "custom" else None

    @property
    def switch(self) -> bool | None:
        """What an off switch sets persistence to; None for any other entry."""
        data = self.fields.get("data") if self.custom_type == SWITCH else None
        enabled = data.get("enabled") if isinstance(data, dict) else None
        return enabled if isinstance(enabled, bool) else None

    def _text(self, name: str) -> str | None:
        value = self.fields.get(name)
        return value if isinstance(value, str) else None


@dataclass(frozen=True)
class Flaw:
    """A bad line, or a bad record within a good line."""

    offset: int
    reason: str
    whole_line: bool = True


def header_of(fields: dict[str, Any]) -> Header | None:
    session_id, cwd, parent, version = map(fields.get, ("id", "cwd", "parentSession", "version"))
    if fields.get("type") != "session" or not (isinstance(session_id, str) and isinstance(cwd, str)):
        return None
    if not session_id or not cwd or "\0" in cwd:
        return None
    return Header(
        session_id,
        cwd,
        parent if isinstance(parent, str) and "\0" not in parent else None,
        version if type(version) is int and 0 < version < 1000 else 1,
    )


def maybe_entry(offset: int, line: bytes) -> Entry | None:
    try:
        return _entry(offset, line, parse_object(line))
    except BadLine:
        return None


def read_line(offset: int, raw: bytes, ids_expected: bool = True) -> list[Entry | Flaw]:
    """What one complete line holds. Entries of version 1 ledgers have no ids, and are passed over."""
    skipped, line = trim(raw)
    try:
        fields = parse_object(line)
    except BadLine as bad:
        return [Flaw(offset, str(bad)), *recover(offset + skipped, line)] if line.strip() else []
    if entry := _entry(offset + skipped, line, fields):
        return [entry]
    if not ids_expected or fields.get("type") in ("session", "title"):
        return []
    return [Flaw(offset, "an entry without a type or an id")]


def recover(offset: int, line: bytes) -> list[Entry]:
    """The whole entries at the end of a bad line, as when an append follows a torn write."""
    return list(_from_the_end(offset, line))[::-1]


def _from_the_end(offset: int, line: bytes) -> Iterator[Entry]:
    for _ in range(_MAX_FUSED):
        if (start := last_object_start(line)) is None:
            return
        entry = maybe_entry(offset + start, line[start:])
        # A torn line can end with a tool call, which has a type and an id too.
        if entry is None or "parentId" not in entry.fields:
            return
        yield entry
        line = line[:start]


def _entry(offset: int, line: bytes, fields: dict[str, Any]) -> Entry | None:
    entry_id, kind = fields.get("id"), fields.get("type")
    if entry_id and type(entry_id) is str and type(kind) is str and kind != "session":
        return Entry(entry_id, kind, offset, line, fields)
    return None

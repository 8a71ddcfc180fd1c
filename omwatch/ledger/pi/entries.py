"""Lines to a header and entries. A bad line never costs more than itself."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from omwatch import clock
from omwatch.ledger.entry import Entry, Flaw, Head, Header
from omwatch.ledger.file import LedgerFile, NotALedger
from omwatch.ledger.jsonl import BadLine, last_object_start, parse_object, trim

SWITCH = "omwatch.persistence"

_SOURCE_TYPES = frozenset({"message", "custom_message", "branch_summary"})
_FIRST_HEAD_BYTES = 4096
_HEAD_BYTES = 64 << 10
_HEAD_LINES = 16
_MAX_FUSED = 8


def read_head(file: LedgerFile) -> Head | None:
    """Find the header, below any title. None means that it is too early to tell."""
    head = file.read(0, _FIRST_HEAD_BYTES)
    if found := _head_in(head[: head.rfind(b"\n") + 1]) or _head_in(head := file.read(0, _HEAD_BYTES)):
        return found
    if b"\n" not in head and b"}\r{" in head:
        raise NotALedger("its lines end in CR alone; convert them to LF")
    if len(head) == _HEAD_BYTES and b"\n" not in head and head.startswith(b'{"type":"'):
        return Head(None, b"", 0)  # an entry too long for the head, such as an image
    if len(head) < _HEAD_BYTES and (b"\n" not in head or not trim(head)[1].strip()):
        return None
    raise NotALedger("it does not start with a session header")


def _head_in(head: bytes) -> Head | None:
    offset = seen = 0
    for raw in head.split(b"\n"):
        start, offset = offset, offset + len(raw) + 1
        if not (line := trim(raw)[1]).strip():
            continue
        if (seen := seen + 1) > _HEAD_LINES:
            break
        try:
            fields = parse_object(line)
        except BadLine:
            continue
        if header := header_of(fields):
            return Head(header, line, offset if offset <= len(head) else start)
        if "parentId" in fields:
            return Head(None, b"", 0)
    return None


def session_id_in_name(path: str) -> str:
    """Pi names a ledger `<time>_<session id>.jsonl`. Empty for any other name."""
    return os.path.basename(path).partition(".jsonl")[0].partition("_")[2]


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
        clock.normalise(_text(fields.get("timestamp"))),
        has_ids=type(version) is int and 1 < version < 1000,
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
        if not _has_bad_role(entry):
            return [entry]
        # It keeps its place in the tree, so that the branch through it stays whole, and nothing else is read of it.
        return [Flaw(offset, "a message whose role is not text"), replace(entry, is_source=False, fields={})]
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
    if not (entry_id and type(entry_id) is str and type(kind) is str and kind != "session"):
        return None
    parent_id, timestamp = _text(fields.get("parentId")), _text(fields.get("timestamp"))
    switch = _switch(fields) if kind == "custom" else None
    return Entry(entry_id, kind, parent_id, timestamp, kind in _SOURCE_TYPES, switch, offset, line, fields)


def _switch(fields: dict[str, Any]) -> bool | None:
    data = fields.get("data") if fields.get("customType") == SWITCH else None
    enabled = data.get("enabled") if isinstance(data, dict) else None
    return enabled if isinstance(enabled, bool) else None


def _has_bad_role(entry: Entry) -> bool:
    message = entry.fields.get("message") if entry.type == "message" else None
    return isinstance(message, dict) and not isinstance(message.get("role", ""), str)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None

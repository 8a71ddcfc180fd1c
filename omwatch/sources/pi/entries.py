"""Rows to a header and entries, for Pi's versions 1 to 3 and for Oh-My-Pi."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Any

from omwatch.model.entry import PREVIOUS, Entry, Found, Head, Header, ParseProblem, UnknownRow, id_from
from omwatch.sources.jsonl.file import LedgerFile
from omwatch.sources.jsonl.parse import BadLine, object_in, parse_object, trim
from omwatch.sources.source import NotALedger
from omwatch.system import clock

SWITCH = "omwatch.persistence"
ROW_KEY = "parentId"

_SOURCE_TYPES = frozenset({"message", "custom_message", "branch_summary"})
_SPEAKING_TYPES = frozenset({"message", "compaction", "branch_summary", "session_info"})
_KNOWN_TYPES = frozenset(
    """
    message custom_message branch_summary compaction custom label session_info model_change thinking_level_change
    usage context_edit
    credential_pin mode_change model_usage reset_boundary service_tier_change session_init title_change ttsr_injection
    """.split()
)
_SWITCH_START = re.compile(rb'"customType": ?"omwatch\.p|[^\\]"omwatch\.persistence"')
_FIRST_HEAD_BYTES = 4096
_HEAD_BYTES = 64 << 10
_HEAD_LINES = 16


def usual_head(file: LedgerFile) -> Head | None:
    """A look at the first few lines, which settles nearly every file."""
    start = file.read(0, _FIRST_HEAD_BYTES)
    return _head_in(start[: start.rfind(b"\n") + 1], file.path)


def read_head(file: LedgerFile) -> Head | None:
    """Find the header, below any title. None means that it is too early to tell."""
    if found := _head_in(head := file.read(0, _HEAD_BYTES), file.path):
        return found
    if b"\n" not in head and b"}\r{" in head:
        raise NotALedger("its lines end in CR alone; convert them to LF")
    if len(head) == _HEAD_BYTES and b"\n" not in head and head.startswith(b'{"type":"'):
        return Head(None, b"", 0)  # an entry too long for the head, such as an image
    if len(head) < _HEAD_BYTES and (b"\n" not in head or not trim(head)[1].strip()):
        return None
    raise NotALedger("it does not start with a session header")


def is_row(fields: dict[str, Any]) -> bool:
    return fields.get("type") == "session" or ROW_KEY in fields


def _head_in(head: bytes, path: str) -> Head | None:
    offset = seen = 0
    title = None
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
        if fields.get("type") == "title":
            title = _title(start, fields)
        elif header := header_of(fields):
            if title or "/.omp/" in path:
                header = replace(header, agent="omp", spawned_by=_spawner(header, path))
                title = title or _title(start, fields)
            return Head(header, line, offset if offset <= len(head) else start, title=title)
        elif ROW_KEY in fields:
            return Head(None, b"", 0)
    return None


def _spawner(header: Header, path: str) -> str | None:
    """A subagent's file lies in a folder that is named after the file of the session that started it."""
    parent = os.path.basename(header.parent_session or "")
    is_nested = parent == f"{os.path.basename(os.path.dirname(path))}.jsonl"
    return (is_nested and session_id_in_name(parent)) or None


def _title(offset: int, fields: dict[str, Any]) -> Entry:
    name = (_text(fields.get("title")) or "").encode()
    return Entry(id_from(name), "title", None, None, False, None, offset, b"", fields)


def session_id_in_name(path: str) -> str:
    """Pi names a ledger `<time>_<session id>.jsonl`. Empty for any other name."""
    return os.path.basename(path).partition(".jsonl")[0].partition("_")[2]


def header_of(fields: dict[str, Any]) -> Header | None:
    session_id, cwd, parent, version = map(fields.get, ("id", "cwd", "parentSession", "version"))
    if fields.get("type") != "session" or not (isinstance(session_id, str) and isinstance(cwd, str)):
        return None
    if not session_id or not cwd or "\0" in cwd:
        return None
    parent = parent or fields.get("branchedFrom")  # its name in version 1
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


def read_row(head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]:
    if entry := _entry(offset, line, fields):
        if _has_bad_role(entry):
            # It keeps its place in the tree, so that the branch through it stays whole, and nothing else is read of it.
            return [
                ParseProblem(offset, "a message whose role is not text"),
                replace(entry, is_source=False, fields={}),
            ]
        return [entry] if entry.type in _KNOWN_TYPES else [entry, UnknownRow()]
    if (kind := _text(fields.get("type"))) in ("session", "title"):
        return []
    if head.header is None or head.header.has_ids:
        return [
            ParseProblem(offset, "an entry without a type or an id"),
            *filter(None, [damaged_switch(offset, line)]),
        ]
    if kind is None or kind not in _SPEAKING_TYPES:
        return []
    return [
        Entry(
            id_from(line), kind, PREVIOUS, _text(fields.get("timestamp")), False, None, offset, line, fields
        )
    ]


def _entry(offset: int, line: bytes, fields: dict[str, Any]) -> Entry | None:
    entry_id, kind = fields.get("id"), fields.get("type")
    if not (entry_id and type(entry_id) is str and type(kind) is str and kind != "session"):
        return None
    parent_id, timestamp = _text(fields.get("parentId")), _text(fields.get("timestamp"))
    switch = _switch(fields) if kind == "custom" else None
    return Entry(entry_id, kind, parent_id, timestamp, kind in _SOURCE_TYPES, switch, offset, line, fields)


def _switch(fields: dict[str, Any]) -> bool | None:
    """A switch that does not plainly say on means off."""
    return (
        object_in(fields.get("data")).get("enabled") is True if fields.get("customType") == SWITCH else None
    )


def damaged_switch(offset: int, line: bytes) -> Entry | None:
    """What is left of a switch means off. Inside a message its quotes would be escaped."""
    if _SWITCH_START.search(line, 0, _HEAD_BYTES) is None:
        return None
    return Entry(id_from(line), "custom", PREVIOUS, None, False, False, offset, b"", {})


def _has_bad_role(entry: Entry) -> bool:
    message = entry.fields.get("message") if entry.type == "message" else None
    return isinstance(message, dict) and not isinstance(message.get("role", ""), str)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None

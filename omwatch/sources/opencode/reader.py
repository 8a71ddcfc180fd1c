"""One session of OpenCode as entries: one for each prompt, and one for each part of a reply.

Rows change in place, so every entry amends any earlier one with its id. An undo first marks the session, and deletes
the rows only at the next prompt. Both put the turns off-branch, through an anchor after each prompt's predecessor.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import apsw
import orjson

from omwatch.model.entry import PREVIOUS, Entry, Found, Head, Header, SessionKind, UnknownRow, id_from
from omwatch.model.message import NO_CONTENT
from omwatch.sources import branching
from omwatch.sources.jsonl.parse import BadLine, object_in, objects_in, parse_object, text_in
from omwatch.sources.opencode import conversation, database
from omwatch.sources.source import Batch, NotALedger, Reader, Stamp
from omwatch.system import clock

_MESSAGES_AT_ONCE = 20
_FIRST_TITLES = ("New session - ", "Child session - ")

_SESSION = """
    SELECT CAST(parent_id AS BLOB), CAST(directory AS BLOB), CAST(title AS BLOB), CAST(revert AS BLOB),
           CAST(permission AS BLOB), CAST(time_created AS INT)
    FROM session WHERE id = ?"""
_MESSAGE_TIMES = """
    SELECT CAST(id AS BLOB), CAST(time_updated AS INT) FROM message WHERE session_id = ? ORDER BY time_created, id"""
_PART_TIMES = """
    SELECT rowid, CAST(message_id AS BLOB), CAST(time_updated AS INT) FROM part WHERE session_id = ?"""
_MESSAGE = "SELECT CAST(time_created AS INT), CAST(data AS BLOB) FROM message WHERE id = ?"
_PARTS = "SELECT CAST(id AS BLOB), CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"


class Cursor(NamedTuple):
    """Parts are read again if they were changed or added since these marks."""

    updated: int = 0
    rowid: int = 0
    is_undone: bool = False


class SessionReader(Reader):
    def __init__(self, db: apsw.Connection, session_id: str, stamp: Stamp) -> None:
        self._db, self._id, self.stamp = db, session_id, stamp
        self._session = next(iter(database.rows(db, _SESSION, session_id)), None)

    def head(self) -> Head:
        if not self._session or not (cwd := text_in(self._session[1])) or "\0" in cwd:
            raise NotALedger("the session names no folder")
        parent, _, title, _, permission, created = self._session
        # `opencode run` denies the model its tool for asking the user.
        rules = objects_in(_parsed(f'{{"rules": {permission or "null"}}}').get("rules"))
        is_headless = any(
            (rule.get("permission"), rule.get("action")) == ("question", "deny") for rule in rules
        )
        kind = SessionKind.HEADLESS if is_headless else SessionKind.INTERACTIVE
        parent_id, created_at = text_in(parent) or None, clock.from_epoch(created, 1000)
        header = Header(
            self._id, cwd, parent_id, created_at, agent="opencode", spawned_by=parent_id, kind=kind
        )
        name = text_in(title)
        is_named = name and not name.startswith(_FIRST_TITLES)
        entry = _entry(id_from(f"{self._id} {name}".encode()), conversation.TITLE, None, {"text": name})
        return Head(header, b"", 0, title=entry if is_named else None)

    def read(self, head: Head, cursor: str, stride: Callable[[], int]) -> Iterator[Batch]:
        """The cursor moves only with the last batch. Reading the others again changes nothing."""
        start = Cursor(*orjson.loads(cursor or "[]"))
        parts = [row for row in self._all(_PART_TIMES, self._id) if isinstance(row[2], int)]
        order = self._all(_MESSAGE_TIMES, self._id)
        changed = {id for rowid, id, updated in parts if rowid > start.rowid or updated >= start.updated}
        # A message is completed after its parts, which may only then be read.
        changed |= {id for id, updated in order if not isinstance(updated, int) or updated >= start.updated}
        ids = [id for id, _ in order]
        previous = dict(zip(ids, ["", *ids], strict=False))
        found: list[Found] = []
        for number, id in enumerate(filter(changed.__contains__, ids), 1):
            found += self._message(id, previous[id], is_last=id == ids[-1])
            if number % (_MESSAGES_AT_ONCE * stride()) == 0:
                yield Batch(found, cursor, 0)
                found = []
        undone = text_in(_parsed(self._session[3] if self._session else None).get("messageID"))
        if ids and (undone in previous or start.is_undone):
            target = previous.get(undone, ids[-1])
            found += [branching.anchor(ids[-1]), *branching.rewind(f"{target}:{self.stamp.inode}", target)]
        # The last message is always read again, whatever the clock does meanwhile.
        newest = max((updated for *_, updated in parts), default=0)
        settled = max((rowid for rowid, id, _ in parts if [id] != ids[-1:]), default=0)
        yield Batch(found, orjson.dumps([newest, settled, undone in previous]).decode(), self.size)

    def _message(self, id: str, previous_id: str, is_last: bool) -> Iterator[Found]:
        for created, data in self._all(_MESSAGE, id):
            message, time = _parsed(data), clock.from_epoch(created, 1000)
            parts = {str(part_id): _parsed(part) for part_id, part in self._all(_PARTS, id)}
            yield from (
                UnknownRow() for part in parts.values() if part.get("type") not in conversation.PART_TYPES
            )
            if message.get("role") == "user":
                is_task = self._session and self._session[0]
                prompt = _entry(
                    id, conversation.TASK if is_task else "user", time, {"parts": list(parts.values())}
                )
                if not is_last or conversation.message_in(prompt) != NO_CONTENT:  # its parts come after it
                    yield from branching.anchored(prompt, previous_id)
            else:
                is_over = not is_last or "completed" in object_in(message.get("time"))
                for entry in _reply(id, message, time, parts, is_over):
                    entry.exchange_of = text_in(message.get("parentID"))
                    yield entry

    def _all(self, query: str, id: str) -> list[Any]:
        return database.rows(self._db, query, id)


def _reply(
    id: str, message: dict[str, Any], time: str | None, parts: dict[str, dict[str, Any]], is_over: bool
) -> Iterator[Entry]:
    for part_id, part in parts.items():
        times = object_in((object_in(part.get("state")) or part).get("time"))
        is_finished = "end" in times or (
            not times and object_in(part.get("state")).get("status") != "pending"
        )
        if part.get("type") in ("text", "tool") and (is_over or is_finished):
            kind = conversation.SUMMARY if message.get("summary") is True else part["type"]
            yield _entry(part_id, kind, clock.from_epoch(times.get("start"), 1000) or time, part)
    if object_in(message.get("error")).get("name") == "MessageAbortedError":
        yield _entry(
            id,
            conversation.ABORTED,
            clock.from_epoch(object_in(message.get("time")).get("completed"), 1000) or time,
            {},
        )


def _entry(id: str, kind: str, time: str | None, fields: dict[str, Any]) -> Entry:
    return Entry(id, kind, PREVIOUS, time, False, None, 0, b"", fields, amends=True)


def _parsed(data: object) -> dict[str, Any]:
    with contextlib.suppress(BadLine):
        return parse_object(text_in(data).encode())
    return {}

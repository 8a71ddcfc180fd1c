"""Read OpenCode's live database without writing to it, blocking it, or looking at its credentials."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import re
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apsw

from omwatch.sources import loader
from omwatch.sources.source import NotALedger, Stamp

_COLUMNS = {
    "session": "id, parent_id, directory, title, version, revert, permission, time_created, time_updated",
    "message": "id, session_id, time_created, time_updated, data",
    "part": "id, message_id, session_id, time_updated, data",
}
_BUSY_MILLISECONDS = 200
_SETTLED_NS = 2 * 10**9
_FILE_NAME = re.compile(r"[^/\0]+")  # a session's id ends its ledger's path
# The newest sessions are checked row by row. In the others, a change shows in the session or in its last rows.
_STAMPS = """
    SELECT CAST(id AS BLOB), CAST(title || coalesce(revert, '') AS BLOB), CAST(time_updated AS INT),
           (SELECT max(rowid) FROM part WHERE session_id = s.id),
           (SELECT CAST(time_updated AS INT) FROM part WHERE session_id = s.id ORDER BY rowid DESC LIMIT 1),
           (SELECT CAST(time_updated AS INT) FROM message WHERE session_id = s.id
            ORDER BY time_created DESC, id DESC LIMIT 1),
           iif(id IN (SELECT id FROM session ORDER BY time_updated DESC LIMIT 5),
               (SELECT max(CAST(time_updated AS INT)) FROM part WHERE session_id = s.id), 0)
    FROM session s"""


@contextlib.contextmanager
def opened(path: str) -> Iterator[apsw.Connection]:
    """Raises `NotALedger` if the schema is not the known one. Query it with `rows`."""
    os.stat(path)
    # With no log beside it, OpenCode is not running, and even a read-only connection would create one.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    with _translated_errors(path):
        db = apsw.Connection(
            f"{Path(path).as_uri()}?{mode}", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        )
    with contextlib.closing(db):
        db.set_busy_timeout(_BUSY_MILLISECONDS)
        db.authorizer = _authorize
        for table, columns in _COLUMNS.items():
            rows(db, f"SELECT rowid, {columns} FROM {table} LIMIT 0")
        yield db


def rows(db: apsw.Connection, query: str, *bindings: str) -> list[list[Any]]:
    """Run one statement, as a transaction of its own.

    SQLite checks neither a column's type nor its UTF-8, so select a number `AS INT` and text `AS BLOB`.
    """
    with _translated_errors(db.filename):
        return [
            [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in row]
            for row in db.execute(query, bindings)
        ]


@contextlib.contextmanager
def _translated_errors(path: str) -> Iterator[None]:
    """Trouble with OpenCode's database must not pass for trouble with the archive, nor the reverse."""
    try:
        yield
    except (apsw.SQLError, apsw.AuthError, apsw.NotADBError) as error:
        raise NotALedger(f"it is not in the form that OpenCode 1 writes ({error})") from None
    except apsw.Error as error:
        raise OSError(errno.EIO, f"SQLite says: {error}", path) from None


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    return apsw.SQLITE_DENY if action == apsw.SQLITE_READ and table not in _COLUMNS else apsw.SQLITE_OK


def stamps(path: str) -> dict[str, Stamp]:
    """The stamp of each session. While the files stay as they are, this costs two stats."""
    files = tuple(map(loader.stamp_of, (path, f"{path}-wal")))
    is_settled = all(abs(time.time_ns() - file.mtime_ns) > _SETTLED_NS for file in files if file)
    # A commit shows only a moment after its last write, so what is read just after one is not kept for long.
    return _stamps(path, files, is_settled or time.monotonic_ns() // 10**7)


@functools.lru_cache(maxsize=2)
def _stamps(path: str, _files: tuple[Stamp | None, ...], _moment: int) -> dict[str, Stamp]:
    with opened(path) as db:
        return {id: _stamp(*rest) for id, *rest in rows(db, _STAMPS) if _FILE_NAME.fullmatch(id or "")}


def stamp_of(db: apsw.Connection, session_id: str) -> Stamp | None:
    found = rows(db, f"{_STAMPS} WHERE id = ?", session_id)
    return _stamp(*found[0][1:]) if found else None


def _stamp(state: object, updated: object, last_part: object, *times: object) -> Stamp:
    newest = max(
        (time for time in (updated, *times) if isinstance(time, int) and 0 < time < 2**43), default=0
    )
    return Stamp(1, newest * 10**6, zlib.crc32(repr((state, updated, last_part, times[:2])).encode()))

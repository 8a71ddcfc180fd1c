"""Which entries each session holds, and the exchange of each. Their text is in `passages`."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from omwatch.model.message import Event
from omwatch.sources.passages import Piece
from omwatch.store import activity
from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.ledgers import SessionKey
from omwatch.store.sessions import StoredSession
from omwatch.system import clock

_SELECT = """SELECT message, session, project, project_id, session_id, entry_id, coalesce(time, position), position,
                    key, exchange, retells, is_off_branch
             FROM messages JOIN sessions ON sessions.number = session"""
_AMONG = "IN (SELECT value FROM json_each(?))"


class Message(NamedTuple):
    number: int
    session_number: int
    project: int
    project_id: str
    session_id: str
    entry_id: str
    time: str
    """'' if it has none."""
    position: str
    """The message's place in the session's order. A title has none."""
    key: int
    exchange: int
    retells: bool
    is_off_branch: bool
    """Whether it was undone, or is on a branch that was left."""

    @property
    def cursor(self) -> Cursor:
        return self.position, self.number

    @property
    def session(self) -> SessionKey:
        return SessionKey(self.project_id, self.session_id)


class NewMessage(NamedTuple):
    entry_id: str
    time: str
    position: str
    key: int
    exchange: int
    retells: bool
    is_title: bool = False
    is_off_branch: bool = False
    pieces: Iterable[Piece] = ()
    """Read only if no other session has stored them, so a fork's copies are not masked and cut again."""
    events: Sequence[Event] = ()
    may_read_differently: bool = False
    """Whether an earlier release may have stored other pieces under its key."""


Cursor = tuple[str, int]
"""A place in a session's order: a message's position and number."""
START: Cursor = ("", 0)
END: Cursor = (clock.END_OF_TIME, 0)


def add(db: Database, session: StoredSession, new: Sequence[NewMessage]) -> None:
    db.executemany(
        """INSERT INTO messages (session, entry_id, time, position, key, exchange, retells, is_title, is_off_branch)
           VALUES (?1, ?2, nullif(?3, ?4), ?4, ?5, ?6, ?7, ?8, ?9)""",
        [(session.number, *message[:8]) for message in new],
    )
    _tally(db, session.project, session.number, [message.time for message in new], 1)


def _tally(db: Database, project: int, session_number: int, times: Collection[str], change: int) -> None:
    if times:
        db.execute(
            "UPDATE sessions SET size = size + ? WHERE number = ?", (change * len(times), session_number)
        )
        activity.tally(db, project, times, change)


def rename(db: Database, message: Message, entry_id: str) -> None:
    db.execute("UPDATE messages SET entry_id = ? WHERE message = ?", (entry_id, message.number))


def set_off_branch(db: Database, session_number: int, by_entry_id: Mapping[str, bool]) -> None:
    db.executemany(
        """UPDATE messages SET is_off_branch = ?3
           WHERE session = ?1 AND entry_id = ?2 AND is_off_branch != ?3 AND NOT is_title""",
        [(session_number, *pair) for pair in by_entry_id.items()],
    )


def undo_spans(db: Database, session: SessionKey, new_span: tuple[str, str] | None) -> None:
    """Put the messages in the session's undone spans off-branch. Its files may be read in any order."""
    if new_span:
        db.execute("INSERT OR IGNORE INTO undone_spans VALUES (?, ?, ?)", (session.id, *new_span))
    for since, until in all_rows(
        db, "SELECT since, until FROM undone_spans WHERE session_id = ?", (session.id,)
    ):
        db.execute(
            """UPDATE messages SET is_off_branch = 1
               WHERE position >= ? AND position < ? AND NOT (is_off_branch OR is_title)
               AND session = (SELECT number FROM sessions WHERE session_id = ? AND project_id = ?)""",
            (since, until, session.id, session.project_id),
        )


def by_number(db: Database, numbers: Iterable[int]) -> list[Message]:
    return _select(db, f"message {_AMONG} ORDER BY position, message", array(numbers))


def with_keys(db: Database, keys: Iterable[int]) -> list[Message]:
    """The messages with these keys, in every session of every project."""
    return _select(db, f"key {_AMONG}", array(keys))


def in_exchanges(db: Database, exchanges: Iterable[int]) -> list[Message]:
    return _select(db, f"exchange {_AMONG}", array(exchanges))


def of_entries(db: Database, session: SessionKey, entry_ids: Iterable[str]) -> list[Message]:
    where = f"session_id = ? AND project_id = ? AND entry_id {_AMONG}"
    return _select(db, where, session.id, session.project_id, array(entry_ids))


def with_entry_ids(db: Database, project_ids: Iterable[str], entry_ids: Iterable[str]) -> list[Message]:
    return _select(db, f"project_id {_AMONG} AND entry_id {_AMONG}", array(project_ids), array(entry_ids))


def in_session(db: Database, session: SessionKey) -> list[Message]:
    """A session's messages, in order of position."""
    return _select(
        db, "session_id = ? AND project_id = ? ORDER BY position, message", session.id, session.project_id
    )


def from_cursor(db: Database, session_number: int, cursor: Cursor) -> Iterator[Message]:
    """Yield messages lazily in order of position, without titles."""
    return _from(db, session_number, cursor, ">=", "ASC")


def before_cursor(db: Database, session_number: int, cursor: Cursor) -> Iterator[Message]:
    """The latest first."""
    return _from(db, session_number, cursor, "<", "DESC")


def count_before(db: Database, session_number: int, cursor: Cursor) -> int:
    query = (
        "SELECT count(*) FROM messages WHERE session = ? AND (position, message) < (?, ?) AND NOT is_title"
    )
    return int(value(db, query, (session_number, *cursor)))


def _from(
    db: Database, session_number: int, cursor: Cursor, comparison: str, order: str
) -> Iterator[Message]:
    query = f"""{_SELECT} WHERE session = ? AND (position, message) {comparison} (?, ?) AND NOT is_title
                ORDER BY position {order}, message {order}"""
    return map(Message._make, db.execute(query, (session_number, *cursor)))


def titles(db: Database, session_number: int) -> list[Message]:
    """The user's before the agent's, and the latest first."""
    return _select(db, "session = ? AND is_title ORDER BY +retells, +message DESC", session_number)


def following(db: Database, message: Message, limit: int, from_the_end: bool = False) -> list[Message]:
    """The rest of its exchange in its session: the first few, or the last few with the latest first."""
    order = "DESC" if from_the_end else "ASC"
    where = f"exchange = ? AND +session = ? AND message > ? AND NOT retells ORDER BY message {order} LIMIT ?"
    return _select(db, where, message.exchange, message.session_number, message.number, limit)


def after_exchange(db: Database, message: Message, limit: int) -> list[Message]:
    """The first few messages after its exchange in its session, less any that were undone."""
    last = _select(
        db,
        "exchange = ? AND +session = ? ORDER BY position DESC LIMIT 1",
        message.exchange,
        message.session_number,
    )
    later = from_cursor(db, message.session_number, last[0].cursor if last else message.cursor)
    return list(
        itertools.islice(
            (other for other in later if other.exchange != message.exchange and not other.is_off_branch),
            limit,
        )
    )


def retelling(db: Database, session_numbers: Iterable[int]) -> list[Message]:
    return _select(db, f"session {_AMONG} AND retells", array(session_numbers))


def _select(db: Database, where: str, *values: str | int) -> list[Message]:
    return list(map(Message._make, db.execute(f"{_SELECT} WHERE {where}", values)))


def erase(db: Database, going: Iterable[Message]) -> None:
    by_number = {message.number: message for message in going}
    times: dict[tuple[int, int], list[str]] = {}
    places = [(message.session_number, number) for number, message in by_number.items()]
    db.executemany("DELETE FROM events WHERE session = ? AND message = ?", places)
    for (number,) in all_rows(
        db, f"DELETE FROM messages WHERE message {_AMONG} RETURNING message", (array(by_number),)
    ):
        gone = by_number[number]
        times.setdefault((gone.project, gone.session_number), []).append(gone.time)
    for (project, session_number), erased in times.items():
        _tally(db, project, session_number, erased, -1)


def exchange_of(db: Database, key: int) -> int:
    return int(value(db, "SELECT exchange FROM messages WHERE key = ?", (key,)))


def note_private(db: Database, exchange: int) -> None:
    query = """INSERT OR IGNORE INTO private_entries
               SELECT exchange, entry_id, coalesce(time, position) FROM messages WHERE exchange = ?"""
    db.execute(query, (exchange,))


def entries_in(db: Database, exchanges: Iterable[int]) -> set[tuple[str, str]]:
    """The id and time of each, also of those that were in an exchange when it was made private."""
    query = " UNION ".join(
        f"SELECT entry_id, {time} FROM {table} WHERE exchange IN (SELECT value FROM json_each(?1))"
        for table, time in (("messages", "coalesce(time, position)"), ("private_entries", "time"))
    )
    return set(all_rows(db, query, (array(exchanges),)))


def private_entries(db: Database) -> list[tuple[int, str, str]]:
    """The exchange, id and time of each private entry."""
    return all_rows(db, "SELECT exchange, entry_id, time FROM private_entries")


def add_private_entries(db: Database, entries: Iterable[tuple[int, str, str]]) -> None:
    db.executemany("INSERT OR IGNORE INTO private_entries VALUES (?, ?, ?)", entries)


def any_between(
    db: Database, session_number: int, since: str, before: str, left_out: Iterable[Message]
) -> bool:
    """Whether the session has a message from this span of time. A position is never less than its time."""
    query = f"""SELECT 1 FROM messages WHERE session = ?1 AND position >= ?2 AND NOT is_title
                AND coalesce(time, position) >= ?2 AND coalesce(time, position) < ?3 AND message NOT {_AMONG}"""
    numbers = array(message.number for message in left_out if message.session_number == session_number)
    return bool(value(db, query, (session_number, since, before, numbers)))

"""The sessions whose conversation is kept. No text is kept here."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass

from omwatch.model.entry import Header, SessionKind
from omwatch.store.database import Database, array, value
from omwatch.store.ledgers import ReadState, SessionKey
from omwatch.system import clock


@dataclass(slots=True)
class StoredSession:
    number: int
    project: int
    """A number for its project."""
    project_id: str
    id: str
    agent: str
    parent_id: str | None
    """The id of the session that it was forked from or started by, if the agent gives one."""
    is_spawned: bool
    created_at: str
    earliest: str
    """The earliest time that the session has ever held. A fork's copies are older than the fork."""
    latest: str
    gap_at: str | None
    """The first position at which something is off or forgotten, which a later summary could repeat."""
    size: int = 0
    """How many messages it holds."""
    kind: str = SessionKind.INTERACTIVE.value

    @property
    def key(self) -> SessionKey:
        return SessionKey(self.project_id, self.id)

    @property
    def age_order(self) -> tuple[str, str, int]:
        """A sort key. A message that several sessions hold was said in the one that sorts first."""
        return self.created_at, self.latest, self.number


def find(db: Database, session: SessionKey) -> StoredSession | None:
    return next(_select(db, "session_id = ? AND project_id = ?", session.id, session.project_id), None)


def find_or_add(db: Database, session: SessionKey, header: Header) -> StoredSession:
    kind = SessionKind.SUBAGENT if header.spawned_by else header.kind
    if found := find(db, session):
        if kind not in (SessionKind.INTERACTIVE, found.kind):  # release 0.2 did not store it
            db.execute("UPDATE sessions SET kind = ? WHERE number = ?", (kind.value, found.number))
        if header.created_at and header.created_at < found.created_at:  # a subagent's file was read first
            db.execute(
                "UPDATE sessions SET created_at = ? WHERE number = ?", (header.created_at, found.number)
            )
        return found
    number = value(db, "SELECT coalesce(max(number), 0) + 1 FROM sessions")
    project = value(db, "SELECT project FROM sessions WHERE project_id = ?", (session.project_id,))
    project = project or value(db, "SELECT coalesce(max(project), 0) + 1 FROM sessions")
    created_at = header.created_at or ""
    new = StoredSession(
        number,
        project,
        session.project_id,
        session.id,
        header.agent,
        header.spawned_by or (None if "/" in (header.parent_session or "") else header.parent_session),
        header.spawned_by is not None,
        created_at,
        clock.END_OF_TIME,
        "",
        None,
        kind=kind.value,
    )
    db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(new))
    return new


def widen(db: Database, number: int, times: Sequence[str]) -> None:
    if times:
        query = """UPDATE sessions SET earliest = min(earliest, ?2), latest = max(latest, ?3),
                       created_at = iif(created_at = '', ?2, created_at) WHERE number = ?1"""
        db.execute(query, (number, min(times), max(times)))


def note_gaps(db: Database, times: Mapping[int, str]) -> None:
    db.executemany(
        "UPDATE sessions SET gap_at = ?2 WHERE number = ?1 AND coalesce(gap_at, '~') > ?2", times.items()
    )


def gaps(db: Database) -> dict[int, str]:
    return dict(db.execute("SELECT number, gap_at FROM sessions WHERE gap_at IS NOT NULL"))


def any_gap(db: Database, session_ids: Iterable[str], until: str) -> bool:
    query = "SELECT 1 FROM sessions WHERE session_id IN (SELECT value FROM json_each(?)) AND gap_at <= ?"
    return bool(value(db, query, (array(session_ids), until)))


def by_number(db: Database, numbers: Iterable[int]) -> dict[int, StoredSession]:
    return {
        session.number: session
        for session in _select(db, "number IN (SELECT value FROM json_each(?))", array(numbers))
    }


def project_numbers(db: Database, project_ids: Sequence[str]) -> list[int]:
    query = "SELECT (SELECT project FROM sessions WHERE project_id = value) FROM json_each(?)"
    return [number for (number,) in db.execute(query, (array(project_ids),)) if number]


def newest_first(
    db: Database, project_ids: Sequence[str], since: str = "", before: str = clock.END_OF_TIME
) -> Iterator[StoredSession]:
    """The sessions that may hold something from that span, including emptied ones."""
    where = "project_id IN (SELECT value FROM json_each(?)) AND latest >= ? AND (earliest < ?3 OR ?3 = '~')"
    return _select(db, f"{where} ORDER BY latest DESC, number DESC", array(project_ids), since, before)


def kept(
    db: Database, project_ids: Sequence[str], since: str, before: str, after: StoredSession | None = None
) -> Iterator[StoredSession]:
    """Like `newest_first`, but lazy, and without emptied sessions."""
    where = """project_id = ? AND size AND latest >= ? AND (earliest < ?3 OR ?3 = '~') AND (latest, number) < (?, ?)
               ORDER BY latest DESC, number DESC"""
    start = (after.latest, after.number) if after else (clock.END_OF_TIME, 0)
    each_project = [_select(db, where, id, since, before, *start) for id in project_ids]
    return heapq.merge(*each_project, key=lambda session: (session.latest, session.number), reverse=True)


def begun_before(db: Database, time: str) -> list[StoredSession]:
    """The sessions that began before this time and still hold anything."""
    return list(_select(db, "size AND earliest < ?", time))


def children(db: Database, session_id: str) -> list[StoredSession]:
    return list(_select(db, "parent_id = ? AND size ORDER BY created_at", session_id))


def starting_with(db: Database, prefix: str) -> list[StoredSession]:
    return list(_select(db, "session_id >= ?1 AND session_id < ?1 || char(1114111) AND size", prefix))


def descendants(db: Database, session_id: str, spawned_only: bool = False) -> list[StoredSession]:
    """A session's children by `parent_id`, and theirs."""
    found: dict[int, StoredSession] = {}
    parents = [session_id]
    while parents:
        children = _select(db, "parent_id IN (SELECT value FROM json_each(?))", array(parents))
        new = [
            session
            for session in children
            if session.number not in found and (session.is_spawned or not spawned_only)
        ]
        found |= {session.number: session for session in new}
        parents = [session.id for session in new]
    return list(found.values())


def without_a_file(db: Database, session: SessionKey | None = None) -> list[StoredSession]:
    """Among all that hold anything, or just one."""
    where = """size AND NOT EXISTS (
                    SELECT 1 FROM ledgers l
                    WHERE l.session_id = sessions.session_id AND l.project_id = sessions.project_id AND l.state != ?)"""
    if session is None:
        return list(_select(db, where, ReadState.GONE))
    return list(
        _select(
            db,
            f"{where} AND session_id = ? AND project_id = ?",
            ReadState.GONE,
            session.id,
            session.project_id,
        )
    )


def any_in(db: Database, project_id: str, session_id: str | None = None) -> bool:
    query = "SELECT 1 FROM sessions WHERE project_id = ? AND (?2 IS NULL OR session_id = ?2) AND size"
    return bool(value(db, query, (project_id, session_id)))


def count(db: Database, project_ids: Sequence[str]) -> int:
    query = "SELECT count(*) FROM sessions WHERE project_id IN (SELECT value FROM json_each(?)) AND size"
    return int(value(db, query, (array(project_ids),)))


def count_messages(db: Database) -> int:
    return int(value(db, "SELECT total(size) FROM sessions"))


def _select(db: Database, where: str, *values: str | int) -> Iterator[StoredSession]:
    return (StoredSession(*row) for row in db.execute(f"SELECT * FROM sessions WHERE {where}", values))


def any_stored(db: Database) -> bool:
    return bool(value(db, "SELECT 1 FROM sessions"))


def erase_all(db: Database) -> set[str]:
    """Delete all sessions and their messages, and return their ids. The caller must start the index afresh."""
    ids = {id for (id,) in db.execute("SELECT session_id FROM sessions")}
    for table in (
        "events",
        "messages",
        "passages",
        "touches",
        "added_lines",
        "passage_vectors",
        "strands",
        "activity",
        "sessions",
    ):
        db.execute(f"DELETE FROM {table}")
    return ids

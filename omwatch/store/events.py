"""The events of each session: its branches, commits, pull requests, checks and interruptions."""

from __future__ import annotations

from collections.abc import Iterable

from omwatch.model.message import Event, EventKind
from omwatch.store import messages
from omwatch.store.database import Database, array, value
from omwatch.store.messages import Message


def add(db: Database, session_number: int, by_entry_id: Iterable[tuple[str, Event]]) -> None:
    db.executemany(
        """INSERT OR IGNORE INTO events
           SELECT session, message, ?3, ?4 FROM messages WHERE session = ?1 AND entry_id = ?2""",
        [(session_number, entry_id, event.kind.value, event.value) for entry_id, event in by_entry_id],
    )


def of_session(db: Database, session_number: int) -> list[tuple[Message, Event]]:
    """In the order of their messages."""
    found: dict[int, list[Event]] = {}
    for number, kind, text in db.execute(
        "SELECT message, kind, value FROM events WHERE session = ?", (session_number,)
    ):
        found.setdefault(number, []).append(Event(EventKind(kind), text))
    return [(message, event) for message in messages.by_number(db, found) for event in found[message.number]]


def last_branch(db: Database, session_number: int) -> str:
    query = "SELECT value FROM events WHERE session = ? AND kind = ? ORDER BY message DESC"
    return str(value(db, query, (session_number, EventKind.BRANCH.value)) or "")


def only_prompts(db: Database, session_numbers: Iterable[int]) -> dict[int, str]:
    """For those of these unattended sessions that had just one prompt, the digest of how that begins."""
    query = """SELECT session, events.value FROM json_each(?) ids CROSS JOIN events ON session = ids.value
               WHERE kind = ? GROUP BY session HAVING count(*) = 1"""
    return dict(db.execute(query, (array(session_numbers), EventKind.UNATTENDED_PROMPT.value)))


def tasks(db: Database, session_numbers: Iterable[int]) -> set[int]:
    """The numbers of the tasks among these sessions' messages."""
    query = "SELECT message FROM events WHERE session IN (SELECT value FROM json_each(?)) AND kind = ?"
    return {number for (number,) in db.execute(query, (array(session_numbers), EventKind.TASK.value))}


def with_commit(db: Database, projects: Iterable[int], hash: str) -> list[Message]:
    """The messages that report a new commit whose hash starts like this one, the oldest first."""
    query = """SELECT message, events.value FROM events JOIN sessions ON number = session
               WHERE events.kind = ? AND substr(events.value, 1, 7) = ?
               AND project IN (SELECT value FROM json_each(?))"""
    rows = db.execute(query, (EventKind.COMMIT.value, hash[:7], array(projects)))
    return messages.by_number(
        db, [number for number, text in rows if hash.startswith(text.partition(" ")[0][: len(hash)])]
    )

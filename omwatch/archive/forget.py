"""Choosing the tombstones for a memory, a session or a project."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

from omwatch import clock
from omwatch.archive.database import Database, array
from omwatch.archive.ledgers import Session
from omwatch.archive.tombstones import MEMORY, Tombstone
from omwatch.errors import OmwatchError, Refused


def for_memory(db: Database, project_ids: Sequence[str], memory_id: str) -> list[Tombstone]:
    where = "o.project_id IN (SELECT value FROM json_each(?)) AND o.memory_id = ?"
    cited = _cited_entries(db, where, (array(project_ids), memory_id))
    sessions = {session for session, _ in cited}
    scope = {*project_ids, *(each.project_id for each in _relatives(db, sessions, ancestors=False))}
    names = {(memory_id, MEMORY)} | {name for _, name in cited}
    return [Tombstone(project_id, *name) for project_id in sorted(scope) for name in sorted(names)]


def for_session(db: Database, session: Session) -> list[Tombstone]:
    """Its entries go from its forks too. Those that it copied from a parent stay in that parent."""
    inherited = {
        name for parent in _relatives(db, [session], ancestors=True) for name in _entries_of(db, parent)
    }
    forks = [session, *_relatives(db, [session], ancestors=False)]
    stones = {
        Tombstone(fork.project_id, *name, fork.id if name in inherited else "")
        for name in _entries_of(db, session)
        for fork in forks
    }
    return sorted(stones)


def for_project(db: Database, project_id: str) -> list[Tombstone]:
    """By entry and not by memory, so that a new session may learn the same thing again."""
    rows = db.execute("SELECT DISTINCT session_id FROM occurrences WHERE project_id = ?", (project_id,))
    names = {
        name for (session_id,) in rows.fetchall() for name in _entries_of(db, Session(project_id, session_id))
    }
    return [Tombstone(project_id, *name) for name in sorted(names)]


def find_session(db: Database, typed: str, preferred: Sequence[str]) -> Session:
    """The session that an id, a prefix of one, or a ledger's path names."""
    if os.path.isabs(typed):
        query = "SELECT project_id, session_id FROM ledgers WHERE path = ? AND project_id IS NOT NULL"
        rows = db.execute(query, (os.fsencode(os.path.realpath(typed)),))
    else:
        query = "SELECT DISTINCT project_id, session_id FROM occurrences WHERE instr(session_id, ?) = 1"
        rows = db.execute(query, (typed.encode(errors="replace").decode() or "\0",))
    found = [Session(*row) for row in rows]
    found = [each for each in found if each.id == typed] or found
    found = [each for each in found if each.project_id in preferred] or found
    if not found:
        raise OmwatchError(
            "not_found",
            f"Nothing is archived for a session {typed!r}.",
            "`omwatch recall` shows session ids.",
        )
    if len(found) > 1:
        cause = f"{typed!r} could be any of {len(found)} sessions."
        raise Refused("ambiguous", cause, "Give the whole id, and its project with --project.")
    return found[0]


def _cited_entries(db: Database, where: str, values: tuple[str, ...]) -> set[tuple[Session, tuple[str, str]]]:
    rows = db.execute(
        f"""SELECT e.project_id, e.session_id, e.source_entry_id, e.entry_timestamp
            FROM occurrences o JOIN occurrence_evidence link USING (occurrence_id)
            JOIN evidence_entries e ON (e.project_id, e.session_id, e.source_entry_id)
                                     = (link.project_id, link.session_id, link.source_entry_id)
            WHERE {where}""",
        values,
    )
    return {(Session(row[0], row[1]), (row[2], clock.normalise(row[3]) or "")) for row in rows}


def _entries_of(db: Database, session: Session) -> set[tuple[str, str]]:
    rows = db.execute(
        """SELECT ledger_entry_id, recorded_at FROM occurrences WHERE project_id = ?1 AND session_id = ?2
           UNION SELECT source_entry_id, entry_timestamp FROM evidence_entries
                 WHERE project_id = ?1 AND session_id = ?2""",
        (session.project_id, session.id),
    )
    return {(entry_id, clock.normalise(timestamp) or "") for entry_id, timestamp in rows}


def _relatives(db: Database, sessions: Collection[Session], ancestors: bool) -> set[Session]:
    """The sessions that these were forked from, or that were forked from these, at any remove."""
    rows = db.execute(
        "SELECT path, parent_session, project_id, session_id FROM ledgers WHERE project_id IS NOT NULL"
    ).fetchall()
    at_path = {os.fsdecode(row[0]): Session(*row[2:]) for row in rows}
    pairs = [(Session(*row[2:]), at_path.get(os.path.realpath(row[1]))) for row in rows if row[1]]
    steps = [(fork, parent) if ancestors else (parent, fork) for fork, parent in pairs if parent]
    found = set(sessions)
    while more := {to for start, to in steps if start in found} - found:
        found |= more
    return found - set(sessions)

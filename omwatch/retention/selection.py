"""Choosing the tombstones for a memory, a session or a project."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from omwatch import clock
from omwatch.archive import projects
from omwatch.archive.database import Database, all_rows, array
from omwatch.archive.ledgers import Session
from omwatch.errors import OmwatchError, Refused
from omwatch.project import Project
from omwatch.retention.tombstones import MEMORY, Tombstone


def for_memory(db: Database, project_ids: Sequence[str], memory_id: str) -> list[Tombstone]:
    where = "o.project_id IN (SELECT value FROM json_each(?)) AND o.memory_id = ?"
    cited = _cited_entries(db, where, (array(project_ids), memory_id))
    sessions = {session for session, _ in cited}
    scope = {*project_ids, *(each.project_id for each in _reach(_lineage(db).forks, sessions))}
    names = {(memory_id, MEMORY)} | {name for _, name in cited}
    return [Tombstone(project_id, *name) for project_id in sorted(scope) for name in sorted(names)]


def for_sessions(db: Database, sessions: Collection[Session]) -> list[Tombstone]:
    """By entry and not by memory, so that another session may learn the same thing.

    Their entries go from their forks too. Those that they copied from a parent that is kept stay in that parent.
    """
    now, lineage = clock.iso(datetime.now(UTC)), _lineage(db)
    stones = {Tombstone.cutoff(session, now) for session in sessions}
    for session in sessions:
        parents = _reach(lineage.parents, [session]) - set(sessions)
        inherited = {name for parent in parents for name in _entries_of(db, parent)}
        forks = [session, *_reach(lineage.forks, [session])]
        names = _entries_of(db, session)
        stones |= {
            Tombstone(fork.project_id, *name, fork.id if name in inherited else "")
            for name in names
            for fork in forks
        }
    return sorted(stones)


def sessions_in(db: Database, project: Project) -> set[Session]:
    """With those that have nothing archived yet, or are excluded."""
    rows = db.execute(
        """SELECT session_id FROM occurrences WHERE project_id = ?1
           UNION SELECT session_id FROM ledgers WHERE project_id = ?1""",
        (project.id,),
    )
    excluded = db.execute(
        "SELECT session_id, cwd FROM ledgers WHERE project_id IS NULL AND session_id IS NOT NULL"
    )
    ids = [id for (id,) in rows] + [id for id, cwd in excluded if project in projects.once_possible(cwd)]
    return {Session(project.id, id) for id in ids}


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


class _Lineage(NamedTuple):
    parents: dict[Session, list[Session]]
    forks: dict[Session, list[Session]]


def _lineage(db: Database) -> _Lineage:
    """A parent is known by its path or, since ledgers get moved and compressed, by its file's name."""
    rows = all_rows(
        db, "SELECT path, parent_session, project_id, session_id FROM ledgers WHERE project_id IS NOT NULL"
    )
    at_path = {os.fsdecode(row[0]): Session(*row[2:]) for row in rows}
    by_name: dict[str, set[Session]] = {}
    for path, session in at_path.items():
        by_name.setdefault(os.path.basename(path).removesuffix(".gz"), set()).add(session)
    lineage = _Lineage({}, {})
    for path, fork in ((row[1], Session(*row[2:])) for row in rows if row[1]):
        namesakes = by_name.get(os.path.basename(path), set()) - {fork}
        if parent := at_path.get(os.path.realpath(path)) or (
            min(namesakes, key=str) if len(namesakes) == 1 else None
        ):
            lineage.parents.setdefault(fork, []).append(parent)
            lineage.forks.setdefault(parent, []).append(fork)
    return lineage


def _reach(steps: dict[Session, list[Session]], start: Collection[Session]) -> set[Session]:
    found = set(start)
    while more := {to for each in found for to in steps.get(each, ())} - found:
        found |= more
    return found - set(start)

"""Finding the stored lines that occurrences cite, and erasing them. `ingest.recorder` writes them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from omwatch import clock
from omwatch.archive.database import Database, array, value
from omwatch.archive.ledgers import Session

_IS_KEY = "project_id = ? AND session_id = ? AND source_entry_id = ?"


class EvidenceKey(NamedTuple):
    session: Session
    entry_id: str
    timestamp: str
    """With the id, this names the entry in every fork that copied it. '' if it has none."""


@dataclass(frozen=True)
class Evidence:
    occurrence_id: int
    key: EvidenceKey
    line: bytes


def evidence_of(db: Database, occurrence_ids: Iterable[int]) -> Iterator[Evidence]:
    """The stored lines, one at a time since they can be large. A line that a fork copied comes once."""
    seen = set()
    for occurrence_id in occurrence_ids:
        for key in cited_by(db, occurrence_id):
            line = line_of(db, key.session, key.entry_id) or b""
            if (digest := hashlib.sha256(line).digest()) not in seen:
                seen.add(digest)
                yield Evidence(occurrence_id, key, line)


def line_of(db: Database, session: Session, entry_id: str) -> bytes | None:
    query = f"SELECT CAST(entry_json AS BLOB) FROM evidence_entries WHERE {_IS_KEY}"
    line: bytes | None = value(db, query, (session.project_id, session.id, entry_id))
    return line


def cited_by(db: Database, occurrence_id: int) -> list[EvidenceKey]:
    """In the order of citing."""
    links = "JOIN occurrence_evidence USING (project_id, session_id, source_entry_id)"
    return _keys(db, f"{links} WHERE occurrence_id = ? ORDER BY ordinal", occurrence_id)


def with_ids(db: Database, entry_ids: Iterable[str]) -> list[EvidenceKey]:
    """In every session."""
    return _keys(db, "WHERE source_entry_id IN (SELECT value FROM json_each(?))", array(entry_ids))


def in_session(db: Database, session: Session) -> list[EvidenceKey]:
    return _keys(db, "WHERE project_id = ? AND session_id = ?", session.project_id, session.id)


def _keys(db: Database, clauses: str, *values: str | int) -> list[EvidenceKey]:
    rows = db.execute(
        f"SELECT project_id, session_id, source_entry_id, entry_timestamp FROM evidence_entries {clauses}",
        values,
    )
    return [
        EvidenceKey(Session(project_id, session_id), entry_id, clock.normalise(timestamp) or "")
        for project_id, session_id, entry_id, timestamp in rows
    ]


def citing(db: Database, key: EvidenceKey) -> list[int]:
    """The ids of the occurrences that cite it."""
    rows = db.execute(f"SELECT occurrence_id FROM occurrence_evidence WHERE {_IS_KEY}", _values(key))
    return [id for (id,) in rows]


def lines(db: Database, project_ids: Iterable[str]) -> Iterator[tuple[Session, str, bytes]]:
    """Every line of these projects, with its session and its entry's id."""
    rows = db.execute(
        """SELECT project_id, session_id, source_entry_id, CAST(entry_json AS BLOB) FROM evidence_entries
           WHERE project_id IN (SELECT value FROM json_each(?))""",
        (array(project_ids),),
    )
    return (
        (Session(project_id, session_id), entry_id, line) for project_id, session_id, entry_id, line in rows
    )


def memories_citing(db: Database, entry_ids: Iterable[str]) -> dict[tuple[Session, str], list[str]]:
    """For each of these entries in each session, the ids of the memories that cite it, observations first."""
    rows = db.execute(
        """SELECT o.project_id, o.session_id, source_entry_id, memory_id
           FROM occurrence_evidence JOIN occurrences o USING (occurrence_id)
           WHERE source_entry_id IN (SELECT value FROM json_each(?)) ORDER BY kind""",
        (array(entry_ids),),
    )
    found: dict[tuple[Session, str], list[str]] = {}
    for project_id, session_id, entry_id, memory_id in rows:
        found.setdefault((Session(project_id, session_id), entry_id), []).append(memory_id)
    return found


def erase(db: Database, key: EvidenceKey) -> None:
    db.execute(f"DELETE FROM occurrence_evidence WHERE {_IS_KEY}", _values(key))
    db.execute(f"DELETE FROM evidence_entries WHERE {_IS_KEY}", _values(key))


def _values(key: EvidenceKey) -> tuple[str, str, str]:
    return key.session.project_id, key.session.id, key.entry_id

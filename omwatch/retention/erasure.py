"""Erasing what tombstones cover, down to the bytes in the files."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson

from omwatch import clock
from omwatch.archive import flags, memories, projects
from omwatch.archive.database import Database, array, transaction, value
from omwatch.retention import tombstones
from omwatch.retention.tombstones import Tombstone

_UNSCRUBBED = "unscrubbed"


@dataclass(frozen=True)
class ErasurePlan:
    """The rows that some tombstones cover."""

    occurrences: dict[int, tuple[str, str, str]]
    """By occurrence id: its project, session and memory."""
    evidence: set[tuple[str, str, str]]
    """Project, session and entry."""


def covered_by(db: Database, stones: Collection[Tombstone]) -> ErasurePlan:
    buried = set(stones)

    def covered(project_id: str, session_id: str, entry_id: str, timestamp: str | None) -> bool:
        name = entry_id, clock.normalise(timestamp) or ""
        return any((project_id, *name, scope) in buried for scope in ("", session_id))

    scope = array({each.project_id for each in stones}), array({each.id for each in stones})
    rows = db.execute(
        """SELECT occurrence_id, project_id, session_id, memory_id, ledger_entry_id, recorded_at FROM occurrences
           WHERE project_id IN (SELECT value FROM json_each(?1))
             AND (memory_id IN (SELECT value FROM json_each(?2))
                  OR ledger_entry_id IN (SELECT value FROM json_each(?2)))""",
        scope,
    )
    occurrences = {
        row[0]: row[1:4]
        for row in rows
        if Tombstone(row[1], row[3]) in buried or covered(*row[1:3], *row[4:])
    }
    rows = db.execute(
        """SELECT project_id, session_id, source_entry_id, entry_timestamp FROM evidence_entries
           WHERE project_id IN (SELECT value FROM json_each(?))
             AND +source_entry_id IN (SELECT value FROM json_each(?))""",
        scope,
    )
    return ErasurePlan(occurrences, {row[:3] for row in rows if covered(*row)})


@dataclass(frozen=True)
class Bystander:
    """An occurrence that is kept, but loses evidence or a supporting observation."""

    occurrence_id: int
    memory_id: str
    content: str
    lost_sources: list[str]
    lost_supports: list[str]


def bystanders(db: Database, doomed: ErasurePlan) -> Iterator[Bystander]:
    lost = set(doomed.occurrences.values())
    for session in {each[:2] for each in lost | doomed.evidence}:
        rows = db.execute(
            """SELECT occurrence_id, memory_id, content, source_entry_ids, supporting_observation_ids
               FROM occurrences WHERE project_id = ? AND session_id = ?""",
            session,
        )
        for occurrence_id, memory_id, content, sources, supports in list(rows):
            lost_sources = [each for each in orjson.loads(sources) if (*session, each) in doomed.evidence]
            lost_supports = [each for each in orjson.loads(supports) if (*session, each) in lost]
            if occurrence_id not in doomed.occurrences and (lost_sources or lost_supports):
                yield Bystander(occurrence_id, memory_id, content, lost_sources, lost_supports)


def enforce(db: Database, path: Path) -> ErasurePlan:
    """Erase whatever the tombstone file covers and the archive still has. Call within a transaction.

    This also finishes a forget that a crash cut short, and cleans an archive restored from an older backup.
    """
    if not tombstones.mirror(db, path):
        return ErasurePlan({}, set())
    doomed = covered_by(db, [Tombstone(*row) for row in db.execute("SELECT * FROM tombstones")])
    if doomed.occurrences or doomed.evidence:
        _note_losses(db, list(bystanders(db, doomed)))
        _erase(db, doomed)
        flags.put(db, flags.INDEX_VERSION, None)
        flags.put(db, _UNSCRUBBED, "yes")
    return doomed


def _note_losses(db: Database, losers: list[Bystander]) -> None:
    db.executemany(
        """UPDATE occurrences SET
               missing_source_entry_ids = (SELECT json_group_array(value) FROM (
                   SELECT value FROM json_each(missing_source_entry_ids) UNION SELECT value FROM json_each(?))),
               missing_supporting_observation_ids = (SELECT json_group_array(value) FROM (
                   SELECT value FROM json_each(missing_supporting_observation_ids)
                   UNION SELECT value FROM json_each(?)))
           WHERE occurrence_id = ?""",
        [(array(each.lost_sources), array(each.lost_supports), each.occurrence_id) for each in losers],
    )
    db.executemany(
        "DELETE FROM occurrence_evidence WHERE occurrence_id = ? AND source_entry_id = ?",
        [(each.occurrence_id, source) for each in losers for source in each.lost_sources],
    )


def _erase(db: Database, doomed: ErasurePlan) -> None:
    for table in ("occurrence_evidence", "standings", "marks", "occurrences"):
        db.execute(
            f"DELETE FROM {table} WHERE occurrence_id IN (SELECT value FROM json_each(?))",
            (array(doomed.occurrences),),
        )
    db.executemany(
        "DELETE FROM evidence_entries WHERE (project_id, session_id, source_entry_id) = (?, ?, ?)",
        doomed.evidence,
    )
    lost = {(project_id, memory_id) for project_id, _, memory_id in doomed.occurrences.values()}
    db.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", lost)
    db.executemany("DELETE FROM memories WHERE project_id = ? AND memory_id = ?", lost)
    for project_id in {project_id for project_id, _ in lost}:
        memories.refresh(db, project_id, [memory_id for owner, memory_id in lost if owner == project_id])
        projects.touch(db, project_id)
    db.execute(
        "DELETE FROM vectors WHERE (project_id, memory_id) NOT IN (SELECT project_id, memory_id FROM memories)"
    )


def forgotten_among(db: Database, project_id: str, memory_ids: Collection[str]) -> set[str]:
    """Those of these memories that the user asked to forget."""
    rows = db.execute(
        """SELECT value FROM json_each(?2) WHERE value IN (SELECT memory_id FROM forgotten WHERE project_id = ?1)""",
        (project_id, array(memory_ids)),
    )
    return {memory_id for (memory_id,) in rows}


def needs_scrub(db: Database) -> bool:
    return flags.get(db, _UNSCRUBBED) is not None


def scrub(db: Database) -> bool:
    """Rewrite the files, so that erased text is in no free page and no WAL. False if a reader is in the way."""
    if flags.get(db, _UNSCRUBBED) == "yes":
        db.execute("PRAGMA temp_store = FILE")  # it makes a copy of the whole archive
        try:
            db.execute("VACUUM")
        finally:
            db.execute("PRAGMA temp_store = MEMORY")
        with transaction(db):
            flags.put(db, _UNSCRUBBED, "wal")
    if needs_scrub(db) and not value(db, "PRAGMA wal_checkpoint(TRUNCATE)"):
        with transaction(db):
            flags.put(db, _UNSCRUBBED, None)
    return not needs_scrub(db)

"""One row per memory, kept in step with its occurrences."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from omwatch.model.entry import RELEVANCES, MemoryKind
from omwatch.model.filter import Filter
from omwatch.model.status import MemoryStatus, OccurrenceStatus, memory_status
from omwatch.store import projects
from omwatch.store.database import Database, all_rows, array
from omwatch.system import clock

GRADES = (*RELEVANCES, MemoryKind.REFLECTION.value)

STANDING_COLUMNS = """
    coalesce(s.off_branch, 0),
    CASE WHEN o.observation_status = 'dropped' THEN coalesce(s.dropped_at, o.recorded_at, '') END"""
"""A `Standing`, from `occurrences o LEFT JOIN standings s`.

The bridge kept no time for a drop, so the time of the record stands in for it.
"""

DAY = "coalesce(date(substr({0}.memory_timestamp, 1, 10)), date({0}.recorded_at, 'localtime'), '')"
"""The day of the occurrence with this alias. An observation's is the one that it names."""
_SELECT = """
    SELECT m.project_id, m.memory_id, m.grade, m.status, m.recorded_at, m.first_at, o.content, o.memory_timestamp,
           o.session_id, o.source_entry_ids ->> 0
    FROM memories m JOIN occurrences o USING (occurrence_id)"""


@dataclass(frozen=True, slots=True)
class Memory:
    project_id: str
    id: str
    grade: str
    """An observation's relevance, or 'reflection'."""
    status: MemoryStatus
    recorded_at: str
    first_at: str
    content: str
    timestamp: str | None
    session_id: str | None = None
    first_source: str | None = None

    @property
    def kind(self) -> MemoryKind:
        return MemoryKind.REFLECTION if self.grade == MemoryKind.REFLECTION else MemoryKind.OBSERVATION


def refresh(db: Database, project_id: str, memory_ids: Collection[str]) -> bool:
    """Derive these memories again from their occurrences. Returns whether any of them changed."""
    rows = all_rows(
        db,
        f"""SELECT o.memory_id, o.occurrence_id, coalesce(o.relevance, o.kind), coalesce(o.recorded_at, ''),
                   {STANDING_COLUMNS}
            FROM occurrences o LEFT JOIN standings s USING (occurrence_id)
            WHERE o.project_id = ? AND o.memory_id IN (SELECT value FROM json_each(?))
            ORDER BY o.memory_id, o.recorded_at DESC""",
        (project_id, array(memory_ids)),
    )
    before = db.total_changes()
    db.executemany(
        """INSERT INTO memories VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
           ON CONFLICT DO UPDATE SET (occurrence_id, grade, status, recorded_at, first_at) = (?3, ?4, ?5, ?6, ?7)
           WHERE (occurrence_id, grade, status, recorded_at, first_at) != (?3, ?4, ?5, ?6, ?7)""",
        [(project_id, id, *_derive(list(group))) for id, group in itertools.groupby(rows, itemgetter(0))],
    )
    if changed := db.total_changes() > before:
        projects.touch(db, project_id)
    return changed


def _derive(newest_first: list[Any]) -> tuple[int, str, str, str, str]:
    # A reflection can repeat an observation word for word, and so share its id. No drop applies to it.
    rows = [row for row in newest_first if row[2] == MemoryKind.REFLECTION] or newest_first
    standings = [(row[3], OccurrenceStatus(*row[4:])) for row in rows]
    status = memory_status(standings)
    speaker = next(
        row for row, (_, standing) in zip(rows, standings, strict=True) if standing.status is status
    )
    return speaker[1], speaker[2], status.value, speaker[3], newest_first[-1][3]


def refresh_all(db: Database, project_id: str) -> None:
    db.execute("DELETE FROM memories WHERE project_id = ?", (project_id,))
    ids = db.execute("SELECT DISTINCT memory_id FROM occurrences WHERE project_id = ?", (project_id,))
    while batch := list(itertools.islice(ids, 1000)):
        refresh(db, project_id, [memory_id for (memory_id,) in batch])


def newest_of_each_sort(
    db: Database, project_id: str, limit: int, first_before: str = clock.END_OF_TIME
) -> list[Memory]:
    """The newest `limit` memories of every status and grade: all that a top-`limit` choice can need."""
    query = f"{_SELECT} WHERE m.project_id = ? AND m.status = ? AND m.grade = ? AND m.first_at < ? "
    query += "ORDER BY m.recorded_at DESC, m.memory_id DESC LIMIT ?"
    sorts = itertools.product(MemoryStatus, GRADES)
    return [
        memory
        for sort in sorts
        for memory in _memories(db.execute(query, (project_id, *sort, first_before, limit)))
    ]


def newest_matching(db: Database, project_id: str, filter: Filter, limit: int) -> list[Memory]:
    """At least the newest `limit` memories that pass the filter's days and sessions, in no order."""
    if not filter.has_days_or_sessions:
        return newest_of_each_sort(db, project_id, limit, filter.recorded_before)
    placed, values = f"placed.project_id = ?1 AND {DAY.format('placed')} BETWEEN ? AND ?", [*filter.days]
    if filter.session_ids is not None:
        placed += " AND placed.session_id IN (SELECT value FROM json_each(?))"
        values.append(array(filter.session_ids))
    query = f"""{_SELECT} WHERE m.project_id = ?1 AND m.memory_id IN (
                    SELECT memory_id FROM occurrences placed WHERE {placed})
                AND m.first_at < ? ORDER BY m.recorded_at DESC LIMIT ?"""
    return _memories(db.execute(query, (project_id, *values, filter.recorded_before, limit)))


def appearances(db: Database, project_id: str, memory_ids: Iterable[str]) -> dict[str, list[tuple[str, str]]]:
    """For each memory, the session and the day of its occurrences."""
    query = f"""SELECT DISTINCT memory_id, session_id, {DAY.format("o")}
                FROM occurrences o INDEXED BY occurrences_memory_idx
                WHERE project_id = ? AND memory_id IN (SELECT value FROM json_each(?))"""
    found: dict[str, list[tuple[str, str]]] = {}
    for memory_id, session_id, day in db.execute(query, (project_id, array(memory_ids))):
        found.setdefault(memory_id, []).append((session_id, day))
    return found


def by_id(db: Database, project_id: str, memory_ids: Iterable[str]) -> list[Memory]:
    query = f"{_SELECT} WHERE m.project_id = ? AND m.memory_id IN (SELECT value FROM json_each(?))"
    return _memories(db.execute(query, (project_id, array(memory_ids))))


def _memories(rows: Iterable[Any]) -> list[Memory]:
    return [Memory(row[0], row[1], row[2], MemoryStatus(row[3]), *row[4:]) for row in rows]


def ids_starting(db: Database, project_ids: Sequence[str], prefix: str) -> list[str]:
    rows = db.execute(
        """SELECT DISTINCT memory_id FROM memories
           WHERE project_id IN (SELECT value FROM json_each(?1)) AND memory_id >= ?2 AND memory_id < ?2 || 'g'
           LIMIT 6""",
        (array(project_ids), prefix),
    )
    return [memory_id for (memory_id,) in rows]


def note_forgotten(db: Database, project_id: str, memory_ids: Iterable[str]) -> None:
    """Lean Context's facts of these may be removed, though the archive could not restore them."""
    before = db.total_changes()
    db.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", [(project_id, id) for id in memory_ids])
    if db.total_changes() > before:
        projects.touch(db, project_id)


def derive_after_erasure(db: Database, project_id: str, memory_ids: Collection[str]) -> None:
    """Delete the memories that have no occurrence left, and derive the others from what is left."""
    db.executemany(
        "DELETE FROM memories WHERE project_id = ? AND memory_id = ?", [(project_id, id) for id in memory_ids]
    )
    refresh(db, project_id, memory_ids)
    note_forgotten(db, project_id, memory_ids)
    projects.touch(db, project_id)


def all_forgotten(db: Database) -> list[tuple[str, str]]:
    """The forgotten memories, each as its project id and its own."""
    return all_rows(db, "SELECT project_id, memory_id FROM forgotten")


def forgotten_among(db: Database, project_id: str, memory_ids: Collection[str]) -> set[str]:
    """The memories among these that the user asked to forget."""
    rows = db.execute(
        """SELECT value FROM json_each(?2) WHERE value IN (SELECT memory_id FROM forgotten WHERE project_id = ?1)""",
        (project_id, array(memory_ids)),
    )
    return {memory_id for (memory_id,) in rows}

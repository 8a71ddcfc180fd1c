"""The occurrences of memories: each is one record at one place in one session."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import orjson

from omwatch.model.entry import MemoryKind
from omwatch.model.status import MemoryStatus, OccurrenceStatus, memory_status
from omwatch.store import marks
from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.ledgers import SessionKey
from omwatch.store.memories import STANDING_COLUMNS

_COLUMNS = f"""
           o.occurrence_id, o.project_id, o.session_id, o.ledger_entry_id, o.record_index, o.recorded_at,
           o.memory_id, o.kind, o.content, o.relevance, o.memory_timestamp, {STANDING_COLUMNS},
           o.supporting_observation_ids, o.source_entry_ids, o.missing_source_entry_ids,
           o.non_source_entry_ids, o.missing_supporting_observation_ids"""
_SELECT = f"""SELECT {_COLUMNS}
              FROM occurrences o INDEXED BY occurrences_memory_idx LEFT JOIN standings s USING (occurrence_id)"""
_PROVENANCE = (
    "source_entry_ids, missing_source_entry_ids, non_source_entry_ids, missing_supporting_observation_ids"
)


class Occurrence(NamedTuple):
    id: int
    """0 for one that is not stored yet."""
    project_id: str
    session_id: str
    entry_id: str
    record_index: int
    recorded_at: str | None
    memory_id: str
    kind: str
    content: str
    relevance: str | None
    timestamp: str | None
    standing: OccurrenceStatus
    supports: list[str]
    sources: list[str]
    missing_sources: list[str]
    non_sources: list[str]
    missing_supports: list[str]

    @property
    def place(self) -> tuple[str, int, str]:
        """Identifies it within its session."""
        return self.entry_id, self.record_index, self.kind

    @property
    def is_complete(self) -> bool:
        return not (self.missing_sources or self.missing_supports)


class OccurrenceKey(NamedTuple):
    """What names an occurrence, with none of its text."""

    id: int
    session: SessionKey
    memory_id: str
    entry_id: str
    recorded_at: str
    is_observation: bool


def occurrences_of(db: Database, project_ids: Sequence[str], memory_id: str) -> list[Occurrence]:
    """Newest first."""
    rows = db.execute(
        f"""{_SELECT} WHERE o.project_id IN (SELECT value FROM json_each(?)) AND o.memory_id = ?
            ORDER BY o.recorded_at DESC, o.session_id DESC, o.record_index DESC""",
        (array(project_ids), memory_id),
    )
    return [_occurrence(row) for row in rows]


def in_session(db: Database, session: SessionKey, entry_ids: Iterable[str] | None = None) -> list[Occurrence]:
    """A session's occurrences in the order of storing, or only those that these entries recorded."""
    query = f"""SELECT {_COLUMNS} FROM occurrences o LEFT JOIN standings s USING (occurrence_id)
                WHERE o.project_id = ? AND o.session_id = ?"""
    values = [session.project_id, session.id]
    if entry_ids is not None:
        query += " AND o.ledger_entry_id IN (SELECT value FROM json_each(?))"
        values.append(array(entry_ids))
    return sorted(map(_occurrence, db.execute(query, values)))


def ids_in_entry(db: Database, session: SessionKey, entry_id: str) -> dict[tuple[int, str], int]:
    """The occurrence ids of an entry's records, by record index and memory id."""
    query = """SELECT record_index, memory_id, occurrence_id FROM occurrences
               WHERE project_id = ? AND session_id = ? AND ledger_entry_id = ?"""
    return {row[:2]: row[2] for row in db.execute(query, (session.project_id, session.id, entry_id))}


def first_sources(db: Database, session: SessionKey, memory_ids: Iterable[str]) -> dict[str, list[str]]:
    """For each of these observations that the session has, the entries that its earliest occurrence cites."""
    rows = db.execute(
        """SELECT memory_id, source_entry_ids FROM occurrences INDEXED BY occurrences_memory_idx
           WHERE project_id = ? AND session_id = ? AND kind = 'observation'
             AND memory_id IN (SELECT value FROM json_each(?))
           ORDER BY recorded_at DESC, occurrence_id DESC""",
        (session.project_id, session.id, array(memory_ids)),
    )
    return {memory_id: orjson.loads(sources) for memory_id, sources in rows}


def add(db: Database, new: Sequence[Occurrence]) -> list[Occurrence]:
    """Returns them with their ids. They start as active, and their standing is stored separately."""
    db.executemany(
        f"""INSERT INTO occurrences (
                project_id, session_id, ledger_entry_id, record_index, recorded_at, memory_id, kind, content,
                relevance, memory_timestamp, observation_status, supporting_observation_ids, {_PROVENANCE}
            ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, iif(?7 = 'observation', 'active', NULL), ?, ?, ?, ?, ?)""",
        [(*occurrence[1:11], *_as_arrays(occurrence[12:])) for occurrence in new],
    )
    first = db.last_insert_rowid() - len(new) + 1
    return [Occurrence._make((id, *occurrence[1:])) for id, occurrence in enumerate(new, first)]


def update_provenance(db: Database, occurrence: Occurrence) -> None:
    query = f"UPDATE occurrences SET ({_PROVENANCE}) = (?, ?, ?, ?) WHERE occurrence_id = ?"
    db.execute(query, (*_as_arrays(occurrence[13:]), occurrence.id))


def _as_arrays(lists: Iterable[list[str]]) -> list[str]:
    return [array(ids) if ids else "[]" for ids in lists]


def count(db: Database) -> int:
    return int(value(db, "SELECT count(*) FROM occurrences"))


def status_of(occurrences: Sequence[Occurrence]) -> MemoryStatus:
    deciding = [
        occurrence for occurrence in occurrences if occurrence.kind == MemoryKind.REFLECTION
    ] or occurrences
    return memory_status([(occurrence.recorded_at or "", occurrence.standing) for occurrence in deciding])


def supports_of(db: Database, occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    """The observations that these reflections rest on, each once."""
    found: dict[str, Occurrence] = {}
    query = f"{_SELECT} WHERE o.project_id = ? AND o.memory_id = ? AND o.session_id = ? AND o.kind = 'observation'"
    for reflection in occurrences:
        for memory_id in reflection.supports:
            key = (reflection.project_id, memory_id, reflection.session_id)
            if memory_id not in found and (row := db.execute(query, key).fetchone()):
                found[memory_id] = _occurrence(row)
    return list(found.values())


def recorded_since(db: Database, project_ids: Sequence[str], memory_id: str, time: str) -> bool:
    query = """SELECT 1 FROM occurrences
               WHERE project_id IN (SELECT value FROM json_each(?)) AND memory_id = ? AND recorded_at >= ?"""
    return bool(value(db, query, (array(project_ids), memory_id, time)))


def supports_of_memory(db: Database, project_ids: Sequence[str], memory_id: str) -> list[str]:
    """The ids of the observations that a reflection rests on."""
    rows = db.execute(
        """SELECT DISTINCT support.value FROM occurrences, json_each(supporting_observation_ids) support
           WHERE project_id IN (SELECT value FROM json_each(?)) AND memory_id = ?""",
        (array(project_ids), memory_id),
    )
    return [id for (id,) in rows]


def _occurrence(row: Any) -> Occurrence:
    fields: tuple[Any, ...] = (*row[:11], OccurrenceStatus(*row[11:13]), *map(orjson.loads, row[13:]))
    return Occurrence(*fields)


def any_in(db: Database, project_id: str, session_id: str | None = None) -> bool:
    if session_id is None:
        return bool(value(db, "SELECT 1 FROM occurrences WHERE project_id = ?", (project_id,)))
    query = "SELECT 1 FROM occurrences WHERE project_id = ? AND session_id = ?"
    return bool(value(db, query, (project_id, session_id)))


def sessions(db: Database, project_id: str | None = None, prefix: str = "") -> set[SessionKey]:
    rows = db.execute(
        """SELECT DISTINCT project_id, session_id FROM occurrences
           WHERE project_id IN (SELECT project_id FROM projects WHERE project_id = ?1 OR ?1 IS NULL)
             AND session_id >= ?2 AND session_id < ?2 || char(1114111)""",
        (project_id, prefix),
    )
    return {SessionKey(*row) for row in rows}


def keys_of_memories(db: Database, memory_ids: Iterable[str]) -> list[OccurrenceKey]:
    """The occurrences of these memories, in every project."""
    where = (
        "project_id IN (SELECT project_id FROM projects) AND memory_id IN (SELECT value FROM json_each(?))"
    )
    return _keys(db, where, array(memory_ids))


def keys_in_entries(db: Database, entry_ids: Iterable[str]) -> list[OccurrenceKey]:
    return _keys(db, "ledger_entry_id IN (SELECT value FROM json_each(?))", array(entry_ids))


def keys_in_session(db: Database, session: SessionKey) -> list[OccurrenceKey]:
    return _keys(db, "project_id = ? AND session_id = ?", session.project_id, session.id)


def keys_by_id(db: Database, occurrence_ids: Iterable[int]) -> list[OccurrenceKey]:
    return _keys(db, "occurrence_id IN (SELECT value FROM json_each(?))", array(occurrence_ids))


def _keys(db: Database, where: str, *values: str) -> list[OccurrenceKey]:
    rows = db.execute(
        f"""SELECT occurrence_id, project_id, session_id, memory_id, ledger_entry_id, recorded_at, kind
            FROM occurrences WHERE {where}""",
        values,
    )
    return [
        OccurrenceKey(
            id,
            SessionKey(project_id, session_id),
            memory_id,
            entry_id,
            recorded_at or "",
            kind == MemoryKind.OBSERVATION,
        )
        for id, project_id, session_id, memory_id, entry_id, recorded_at, kind in rows
    ]


def contents(db: Database, project_ids: Sequence[str]) -> Iterable[Any]:
    """The memory id and the text of each."""
    query = "SELECT memory_id, content FROM occurrences WHERE project_id IN (SELECT value FROM json_each(?))"
    return db.execute(query, (array(project_ids),))


def sources_of(db: Database, occurrence_id: int) -> list[str]:
    """The ids of the entries that it cites, whether or not their evidence is there."""
    query = "SELECT value FROM occurrences, json_each(source_entry_ids) WHERE occurrence_id = ?"
    return [entry_id for (entry_id,) in db.execute(query, (occurrence_id,))]


def resting_on(db: Database, session: SessionKey, memory_ids: Iterable[str]) -> list[tuple[int, str]]:
    """Pairs of a reflection's occurrence id and one of these observations that supports it."""
    return all_rows(
        db,
        """SELECT occurrence_id, support.value
           FROM occurrences INDEXED BY occurrences_supports_idx, json_each(supporting_observation_ids) support
           WHERE project_id = ? AND session_id = ? AND kind = 'reflection'
             AND support.value IN (SELECT value FROM json_each(?))""",
        (session.project_id, session.id, array(memory_ids)),
    )


def note_missing(db: Database, occurrence_id: int, sources: Iterable[str], supports: Iterable[str]) -> None:
    db.execute(
        """UPDATE occurrences SET
               missing_source_entry_ids = (SELECT json_group_array(value) FROM (
                   SELECT value FROM json_each(missing_source_entry_ids) UNION SELECT value FROM json_each(?))),
               missing_supporting_observation_ids = (SELECT json_group_array(value) FROM (
                   SELECT value FROM json_each(missing_supporting_observation_ids)
                   UNION SELECT value FROM json_each(?)))
           WHERE occurrence_id = ?""",
        (array(sources), array(supports), occurrence_id),
    )


def erase(db: Database, key: OccurrenceKey) -> None:
    marks.erase(db, key.session.id, key.memory_id, key.id)
    db.execute("DELETE FROM occurrence_evidence WHERE occurrence_id = ?", (key.id,))
    db.execute("DELETE FROM occurrences WHERE occurrence_id = ?", (key.id,))


def any_stored(db: Database) -> bool:
    return bool(value(db, "SELECT 1 FROM occurrences"))

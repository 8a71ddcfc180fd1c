"""Reading occurrences and their evidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from omwatch.archive.database import Database, array
from omwatch.archive.memories import STANDING_COLUMNS
from omwatch.ledger.entry import Kind
from omwatch.ledger.standing import Standing, Status, memory_status

_SELECT = f"""
    SELECT o.occurrence_id, o.project_id, o.session_id, o.ledger_entry_id, o.record_index, o.recorded_at,
           o.memory_id, o.kind, o.content, o.relevance, o.memory_timestamp, {STANDING_COLUMNS},
           o.supporting_observation_ids, o.source_entry_ids, o.missing_source_entry_ids,
           o.non_source_entry_ids, o.missing_supporting_observation_ids
    FROM occurrences o INDEXED BY occurrences_memory_idx LEFT JOIN standings s USING (occurrence_id)"""


@dataclass(frozen=True)
class Occurrence:
    id: int
    project_id: str
    session_id: str
    entry_id: str
    index: int
    recorded_at: str | None
    memory_id: str
    kind: str
    content: str
    relevance: str | None
    timestamp: str | None
    standing: Standing
    supports: list[str]
    sources: list[str]
    missing_sources: list[str]
    non_sources: list[str]
    missing_supports: list[str]


@dataclass(frozen=True)
class Evidence:
    occurrence_id: int
    session_id: str
    entry_id: str
    timestamp: str | None
    line: bytes


def occurrences_of(db: Database, project_ids: Sequence[str], memory_id: str) -> list[Occurrence]:
    """Newest first."""
    rows = db.execute(
        f"""{_SELECT} WHERE o.project_id IN (SELECT value FROM json_each(?)) AND o.memory_id = ?
            ORDER BY o.recorded_at DESC, o.session_id DESC, o.record_index DESC""",
        (array(project_ids), memory_id),
    )
    return [_occurrence(row) for row in rows]


def status_of(occurrences: Sequence[Occurrence]) -> Status:
    deciding = [each for each in occurrences if each.kind == Kind.REFLECTION] or occurrences
    return memory_status([(each.recorded_at or "", each.standing) for each in deciding])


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


def evidence_of(db: Database, occurrences: Iterable[Occurrence]) -> Iterator[Evidence]:
    """The stored lines, one at a time since they can be large. A line that a fork copied comes once."""
    seen = set()
    for occurrence in occurrences:
        links = db.execute(
            """SELECT e.rowid, e.content_hash FROM occurrence_evidence link
               JOIN evidence_entries e USING (project_id, session_id, source_entry_id)
               WHERE link.occurrence_id = ? ORDER BY link.ordinal""",
            (occurrence.id,),
        )
        for rowid, content_hash in list(links):
            if content_hash not in seen:
                seen.add(content_hash)
                [row] = db.execute(
                    """SELECT session_id, source_entry_id, entry_timestamp, CAST(entry_json AS BLOB)
                       FROM evidence_entries WHERE rowid = ?""",
                    (rowid,),
                )
                yield Evidence(occurrence.id, *row)


def _occurrence(row: Any) -> Occurrence:
    fields: tuple[Any, ...] = (*row[:11], Standing(*row[11:13]), *map(orjson.loads, row[13:]))
    return Occurrence(*fields)

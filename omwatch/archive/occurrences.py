"""Writing records and their evidence. The first copy of each wins; only what it lacks is ever filled in."""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field

import orjson

from omwatch import clock
from omwatch.archive.database import Database, array
from omwatch.archive.ledgers import Session
from omwatch.archive.outline import Outline
from omwatch.archive.tombstones import Graves
from omwatch.ledger.entries import Entry
from omwatch.ledger.records import Kind, Record


@dataclass
class Provenance:
    """What a record rests on, as far as the ledger and the archive can tell."""

    sources: list[str]
    missing_supports: list[str]
    found: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    non_source: list[str] = field(default_factory=list)
    touches_off: bool = False

    def columns(self) -> tuple[str, ...]:
        return tuple(map(array, (self.sources, self.missing, self.non_source, self.missing_supports)))


class Recorder:
    """Archives the records of one session."""

    def __init__(self, db: Database, session: Session, outline: Outline, include_off: bool) -> None:
        self._db, self._outline, self._include_off = db, outline, include_off
        self._key = (session.project_id, session.id)
        self._graves = Graves(db, session, outline.ancestry)
        self.archived = 0

    def store(self, entry: Entry, is_off: bool, records: list[Record]) -> list[tuple[Record, int]]:
        """Archive an entry's records. Returns those that have an occurrence, new or old, with its id."""
        earlier = self._earlier(entry.id)
        recorded_at = clock.normalise(entry.timestamp)
        buried = self._graves.among([entry.id, *(record.id for record in records)])
        stored = []
        for record in records:
            if buried.names and (buried.has_entry(entry) or buried.has_memory(record.id)):
                self._graves.note_kept_out(record.id)
                continue
            memory_id, occurrence_id, whole = earlier.get((record.index, record.kind), (record.id, 0, False))
            if memory_id != record.id:
                continue
            if not whole:
                provenance = self._trace(record)
                if self._include_off or not (is_off or provenance.touches_off):
                    occurrence_id = self._write(occurrence_id, entry.id, recorded_at, record, provenance)
                elif not occurrence_id:
                    self._outline.withhold(record.id)
                    continue
            stored.append((record, occurrence_id))
        return stored

    def _earlier(self, entry_id: str) -> dict[tuple[int, str], tuple[str, int, bool]]:
        rows = self._db.execute(
            """SELECT record_index, kind, memory_id, occurrence_id,
                      missing_source_entry_ids = '[]' AND missing_supporting_observation_ids = '[]'
               FROM occurrences WHERE project_id = ? AND session_id = ? AND ledger_entry_id = ?""",
            (*self._key, entry_id),
        )
        return {(row[0], row[1]): row[2:] for row in rows}

    def _trace(self, record: Record) -> Provenance:
        if record.kind is Kind.OBSERVATION:
            provenance = Provenance(list(record.cites), [])
        else:
            provenance = self._supports(record.cites)
        slots = self._outline.slots(provenance.sources)
        buried = self._graves.among(slots)
        for entry_id in provenance.sources:
            slot = slots.get(entry_id)
            provenance.touches_off |= bool(slot and slot.is_off)
            if slot and buried.names and buried.has_entry(self._outline.fetch(entry_id, slot)):
                provenance.missing.append(entry_id)
            elif slot:
                (provenance.found if slot.is_source else provenance.non_source).append(entry_id)
            else:
                (provenance.found if self._kept([entry_id]) else provenance.missing).append(entry_id)
        provenance.touches_off |= self._outline.withholds(provenance.missing + provenance.missing_supports)
        return provenance

    def _supports(self, observation_ids: tuple[str, ...]) -> Provenance:
        rows = self._db.execute(
            """SELECT memory_id, source_entry_ids FROM occurrences INDEXED BY occurrences_memory_idx
               WHERE project_id = ? AND session_id = ? AND kind = 'observation'
                 AND memory_id IN (SELECT value FROM json_each(?))
               ORDER BY recorded_at DESC, occurrence_id DESC""",
            (*self._key, array(observation_ids)),
        )
        first = dict(rows.fetchall())  # later rows overwrite, which leaves the earliest of each
        sources = [source for each in observation_ids for source in orjson.loads(first.get(each, "[]"))]
        return Provenance(
            list(dict.fromkeys(sources)), [each for each in observation_ids if each not in first]
        )

    def _write(
        self,
        occurrence_id: int,
        entry_id: str,
        recorded_at: str | None,
        record: Record,
        provenance: Provenance,
    ) -> int:
        self._keep_evidence(provenance.found)
        if occurrence_id:
            self._fill_in(occurrence_id, provenance)
        else:
            occurrence_id = self._insert(entry_id, recorded_at, record, provenance)
        self._db.executemany(
            "INSERT INTO occurrence_evidence VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET ordinal = ?5",
            [(occurrence_id, *self._key, source, ordinal) for ordinal, source in enumerate(provenance.found)],
        )
        if awaited := provenance.missing + provenance.missing_supports:
            self._outline.await_ids(entry_id, awaited)
        return occurrence_id

    def _insert(self, entry_id: str, recorded_at: str | None, record: Record, provenance: Provenance) -> int:
        observed = record.kind is Kind.OBSERVATION
        cursor = self._db.execute(
            """INSERT INTO occurrences (
                   project_id, session_id, ledger_entry_id, record_index, recorded_at,
                   memory_id, kind, content, relevance, memory_timestamp,
                   observation_status, supporting_observation_ids, source_entry_ids,
                   missing_source_entry_ids, non_source_entry_ids, missing_supporting_observation_ids
               ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                *(*self._key, entry_id, record.index, recorded_at),
                *(record.id, record.kind.value, record.content, record.relevance, record.timestamp),
                *(("active", "[]") if observed else (None, array(record.cites))),
                *provenance.columns(),
            ),
        )
        self.archived += 1
        return cursor.lastrowid or 0

    def _fill_in(self, occurrence_id: int, provenance: Provenance) -> None:
        columns = """(source_entry_ids, missing_source_entry_ids, non_source_entry_ids,
                      missing_supporting_observation_ids)"""
        if self._db.execute(
            f"UPDATE occurrences SET {columns} = (?1, ?2, ?3, ?4) "
            f"WHERE occurrence_id = ?5 AND {columns} != (?1, ?2, ?3, ?4)",
            (*provenance.columns(), occurrence_id),
        ).rowcount:
            self._db.execute("INSERT OR IGNORE INTO unindexed VALUES (?)", (occurrence_id,))

    def _keep_evidence(self, entry_ids: list[str]) -> None:
        slots = self._outline.slots(set(entry_ids) - self._kept(entry_ids))
        for entry_id, slot in slots.items():
            entry = self._outline.fetch(entry_id, slot)
            digest = hashlib.sha256(entry.line).hexdigest()
            # The cast stores the bytes as text without decoding them, so invalid UTF-8 stays exact.
            self._db.execute(
                "INSERT INTO evidence_entries VALUES (?, ?, ?, ?, ?, CAST(? AS TEXT), ?)",
                (*self._key, entry_id, entry.type, entry.timestamp, entry.line, digest),
            )

    def _kept(self, entry_ids: Collection[str]) -> set[str]:
        rows = self._db.execute(
            """SELECT source_entry_id FROM evidence_entries
               WHERE project_id = ? AND session_id = ? AND source_entry_id IN (SELECT value FROM json_each(?))""",
            (*self._key, array(entry_ids)),
        )
        return {entry_id for (entry_id,) in rows}

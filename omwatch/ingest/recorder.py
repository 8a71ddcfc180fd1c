"""Writing records and their evidence. The first copy of each wins; only what it lacks is ever filled in.

The records of one entry are written together, since a statement costs more than a row.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from omwatch import clock
from omwatch.archive.database import Database, all_rows, array
from omwatch.archive.ledgers import Session
from omwatch.ingest.outline import Outline
from omwatch.ledger.entry import Entry, Kind, Record
from omwatch.retention.tombstones import Buried, Graves

_PROVENANCE = (
    "source_entry_ids, missing_source_entry_ids, non_source_entry_ids, missing_supporting_observation_ids"
)


@dataclass(slots=True)
class Provenance:
    """What a record rests on, as far as the ledger and the archive can tell."""

    sources: list[str]
    missing_supports: list[str]
    found: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    non_source: list[str] = field(default_factory=list)
    touches_off: bool = False

    def columns(self) -> list[str]:
        lists = (self.sources, self.missing, self.non_source, self.missing_supports)
        return [array(ids) if ids else "[]" for ids in lists]


class _Earlier(NamedTuple):
    memory_id: str
    occurrence_id: int
    is_whole: bool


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
        traced = [(record, self._cited_by(record)) for record in records]
        cited = {source for _, provenance in traced for source in provenance.sources}
        buried, kept = (
            self._graves.among([entry.id, *cited, *(each.id for each in records)]),
            self._kept(cited),
        )
        stored, new, amended = [], [], []
        for record, provenance in traced:
            old = earlier.get((record.index, record.kind))
            if buried.names and (buried.has_entry(entry) or buried.has_memory(record.id)):
                self._graves.note_kept_out(record.id)
            elif old is None or (old.memory_id == record.id and not old.is_whole):
                self._locate(provenance, kept, buried)
                if self._include_off or not (is_off or provenance.touches_off):
                    amended.append((old.occurrence_id, provenance)) if old else new.append(
                        (record, provenance)
                    )
                elif old is None:
                    self._outline.withhold(record.id)
            if old and old.memory_id == record.id:
                stored.append((record, old.occurrence_id))
        self._keep_evidence({source for _, each in (*new, *amended) for source in each.found} - kept)
        ids = self._insert(entry, new)
        self._fill_in(amended)
        self._link(entry.id, [*zip(ids, (provenance for _, provenance in new), strict=True), *amended])
        return stored + list(zip((record for record, _ in new), ids, strict=True))

    def _earlier(self, entry_id: str) -> dict[tuple[int, str], _Earlier]:
        rows = self._db.execute(
            """SELECT record_index, kind, memory_id, occurrence_id,
                      missing_source_entry_ids = '[]' AND missing_supporting_observation_ids = '[]'
               FROM occurrences WHERE project_id = ? AND session_id = ? AND ledger_entry_id = ?""",
            (*self._key, entry_id),
        )
        return {(row[0], row[1]): _Earlier(*row[2:]) for row in rows}

    def _cited_by(self, record: Record) -> Provenance:
        """A reflection's sources are those of its supporting observations, in order, each once."""
        if record.kind is Kind.OBSERVATION:
            return Provenance(list(record.cites), [])
        rows = all_rows(
            self._db,
            """SELECT memory_id, source_entry_ids FROM occurrences INDEXED BY occurrences_memory_idx
               WHERE project_id = ? AND session_id = ? AND kind = 'observation'
                 AND memory_id IN (SELECT value FROM json_each(?))
               ORDER BY recorded_at DESC, occurrence_id DESC""",
            (*self._key, array(record.cites)),
        )
        first = dict(rows)  # later rows overwrite, which leaves the earliest of each
        sources = [source for each in record.cites for source in orjson.loads(first.get(each, "[]"))]
        return Provenance(list(dict.fromkeys(sources)), [each for each in record.cites if each not in first])

    def _locate(self, provenance: Provenance, kept: Collection[str], buried: Buried) -> None:
        slots = self._outline.slots(provenance.sources)
        for entry_id in provenance.sources:
            if (slot := slots.get(entry_id)) is None:
                (provenance.found if entry_id in kept else provenance.missing).append(entry_id)
                continue
            provenance.touches_off |= slot.is_off
            if buried.names and buried.has_entry(self._outline.fetch(entry_id, slot)):
                provenance.missing.append(entry_id)
            else:
                (provenance.found if slot.is_source else provenance.non_source).append(entry_id)
        if absent := provenance.missing + provenance.missing_supports:
            provenance.touches_off |= self._outline.withholds(absent)

    def _kept(self, entry_ids: Collection[str]) -> set[str]:
        rows = self._db.execute(
            """SELECT source_entry_id FROM json_each(?3) cited CROSS JOIN evidence_entries
               ON project_id = ?1 AND session_id = ?2 AND source_entry_id = cited.value""",
            (*self._key, array(entry_ids)),
        )
        return {entry_id for (entry_id,) in rows}

    def _keep_evidence(self, entry_ids: Collection[str]) -> None:
        slots = sorted(self._outline.slots(entry_ids).items(), key=lambda each: each[1].number)
        entries = (self._outline.fetch(*each) for each in slots)  # one at a time, since a line can be large
        # The cast stores the bytes as text without decoding them, so invalid UTF-8 stays exact.
        self._db.executemany(
            "INSERT INTO evidence_entries VALUES (?, ?, ?, ?, ?, CAST(? AS TEXT), ?)",
            (
                (*self._key, e.id, e.type, e.timestamp, e.line, hashlib.sha256(e.line).hexdigest())
                for e in entries
            ),
        )

    def _insert(self, entry: Entry, new: list[tuple[Record, Provenance]]) -> range:
        if not new:
            return range(0)
        place = (*self._key, entry.id, clock.normalise(entry.timestamp))
        self._db.executemany(
            f"""INSERT INTO occurrences (
                    project_id, session_id, ledger_entry_id, recorded_at, record_index, memory_id, kind, content,
                    relevance, memory_timestamp, observation_status, supporting_observation_ids, {_PROVENANCE}
                ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [
                (
                    *(
                        *place,
                        record.index,
                        record.id,
                        str(record.kind),
                        record.content,
                        record.relevance,
                        record.timestamp,
                    ),
                    *(("active", "[]") if record.kind is Kind.OBSERVATION else (None, array(record.cites))),
                    *provenance.columns(),
                )
                for record, provenance in new
            ],
        )
        self.archived += len(new)
        last = self._db.last_insert_rowid()
        return range(last - len(new) + 1, last + 1)

    def _fill_in(self, amended: list[tuple[int, Provenance]]) -> None:
        update = f"UPDATE occurrences SET ({_PROVENANCE}) = (?1, ?2, ?3, ?4)"
        update += f" WHERE occurrence_id = ?5 AND ({_PROVENANCE}) != (?1, ?2, ?3, ?4)"
        for occurrence_id, provenance in amended:
            self._db.execute(update, (*provenance.columns(), occurrence_id))
            if self._db.changes():
                self._db.execute("INSERT OR IGNORE INTO unindexed VALUES (?)", (occurrence_id,))

    def _link(self, entry_id: str, written: list[tuple[int, Provenance]]) -> None:
        self._db.executemany(
            """INSERT INTO occurrence_evidence VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET ordinal = excluded.ordinal""",
            [
                (id, *self._key, source, ordinal)
                for id, each in written
                for ordinal, source in enumerate(each.found)
            ],
        )
        if awaited := [cited for _, each in written for cited in each.missing + each.missing_supports]:
            self._outline.await_ids(entry_id, awaited)

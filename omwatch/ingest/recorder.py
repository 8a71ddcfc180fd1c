"""Writing records and their evidence. The first copy of each wins; only what it lacks is ever filled in.

The records of one entry are written together, since a statement costs more than a row.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from omwatch.ingest.outline import Outline
from omwatch.model.entry import MemoryKind, MemoryRecord
from omwatch.privacy.admission import Admission, Admitted, Refusal
from omwatch.search import index
from omwatch.store import entries, evidence
from omwatch.store.database import Database, all_rows, array
from omwatch.store.evidence import EvidenceLine, Holders, Link
from omwatch.store.ledgers import SessionKey
from omwatch.system import clock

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

    def columns(self) -> list[str]:
        lists = (self.sources, self.missing, self.non_source, self.missing_supports)
        return [array(ids) if ids else "[]" for ids in lists]


class _Earlier(NamedTuple):
    memory_id: str
    occurrence_id: int
    is_whole: bool


class Recorder:
    """Archives the records of one session."""

    def __init__(
        self, db: Database, ledger_id: int, session: SessionKey, outline: Outline, admission: Admission
    ) -> None:
        self._db, self._ledger_id, self._outline, self._admission = db, ledger_id, outline, admission
        self._session, self._key = session, (session.project_id, session.id)
        self.archived = 0
        self.forgotten_exchanges: set[int] = set()
        """Those that a forgotten memory cites."""

    def store(self, entry: Admitted, records: list[MemoryRecord]) -> None:
        """Archive those of an entry's records that are new, and fill in what the others lack."""
        earlier = self._earlier(entry.id)
        traced = [(record, self._cited_by(record)) for record in records]
        cited = {source for _, provenance in traced for source in provenance.sources}
        holders = Holders(self._db, self._session, cited)
        kept, unsaid = holders.by_entry, self._admission.forgotten_words(lambda: self._outline.fetch(cited))
        new, amended = [], []
        for record, provenance in traced:
            old = earlier.get((record.index, record.kind))
            if old and (old.is_whole or old.memory_id != record.id):
                continue
            if refusal := self._refusal_of(record, provenance, kept):
                if refusal is Refusal.FORGOTTEN and record.kind is MemoryKind.OBSERVATION:
                    slots = self._outline.slots(provenance.sources).values()
                    self.forgotten_exchanges.update(each.exchange for each in slots if each.is_source)
                if old is None:
                    self._admission.note_refused(record, refusal)
            elif record.kind is MemoryKind.OBSERVATION and not unsaid.isdisjoint(provenance.sources):
                self._admission.note_refused(record, Refusal.FORGOTTEN)
            elif old:
                amended.append((old.occurrence_id, provenance))
            else:
                new.append((record, provenance))
        provenances = [each for _, each in (*new, *amended)]
        self._keep_evidence(
            holders, {source for each in provenances for source in each.sources} - kept.keys() - unsaid
        )
        for each in provenances:
            self._sort_sources(each, kept)
        ids = self._insert(entry, new)
        self._fill_in(amended)
        self._link(entry.id, kept, [*zip(ids, (provenance for _, provenance in new), strict=True), *amended])

    def occurrence_ids(self, entry_id: str, records: list[MemoryRecord]) -> dict[int, int]:
        """By record index, for those of an entry's records that have an occurrence, new or old."""
        earlier = self._earlier(entry_id)
        found = [(each, earlier.get((each.index, each.kind))) for each in records]
        return {each.index: old.occurrence_id for each, old in found if old and old.memory_id == each.id}

    def _earlier(self, entry_id: str) -> dict[tuple[int, str], _Earlier]:
        rows = self._db.execute(
            """SELECT record_index, kind, memory_id, occurrence_id,
                      missing_source_entry_ids = '[]' AND missing_supporting_observation_ids = '[]'
               FROM occurrences WHERE project_id = ? AND session_id = ? AND ledger_entry_id = ?""",
            (*self._key, entry_id),
        )
        return {(row[0], row[1]): _Earlier(*row[2:]) for row in rows}

    def _cited_by(self, record: MemoryRecord) -> Provenance:
        """A reflection's sources are those of its supporting observations, in order, each once."""
        if record.kind is MemoryKind.OBSERVATION:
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

    def _refusal_of(
        self, record: MemoryRecord, provenance: Provenance, kept: Collection[str]
    ) -> Refusal | None:
        slots = self._outline.slots(provenance.sources)
        absent = [each for each in provenance.sources if each not in slots and each not in kept]
        return self._admission.refusal_of(record, slots.values(), absent + provenance.missing_supports)

    def _sort_sources(self, provenance: Provenance, kept: Collection[str]) -> None:
        slots = self._outline.slots([each for each in provenance.sources if each not in kept])
        for entry_id in provenance.sources:
            if entry_id in kept:
                provenance.found.append(entry_id)
            elif entry_id in slots and not slots[entry_id].is_source:
                provenance.non_source.append(entry_id)
            else:
                provenance.missing.append(entry_id)

    def _keep_evidence(self, holders: Holders, entry_ids: Collection[str]) -> None:
        """Those that are sources in this ledger, and are admitted."""
        for entry, slot in self._outline.fetch(entry_ids):
            if slot.is_source and not isinstance(kept := self._admission.admit(entry, slot), Refusal):
                holders.add(EvidenceLine(kept.id, kept.type, kept.timestamp, kept.line))

    def _insert(self, entry: Admitted, new: list[tuple[MemoryRecord, Provenance]]) -> range:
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
                    *place,
                    *(
                        record.index,
                        record.id,
                        str(record.kind),
                        record.content,
                        record.relevance,
                        record.timestamp,
                    ),
                    *(
                        ("active", "[]")
                        if record.kind is MemoryKind.OBSERVATION
                        else (None, array(record.cites))
                    ),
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
                index.put_on_backlog(self._db, occurrence_id)

    def _link(self, entry_id: str, holders: Mapping[str, str], written: list[tuple[int, Provenance]]) -> None:
        links = (
            Link(id, holders[source], source, ordinal)
            for id, each in written
            for ordinal, source in enumerate(each.found)
        )
        evidence.link(self._db, self._session.project_id, links)
        if awaited := [cited for _, each in written for cited in each.missing + each.missing_supports]:
            entries.await_ids(self._db, self._ledger_id, entry_id, awaited)

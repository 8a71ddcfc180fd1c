"""Decide which of an entry's records are kept, and trace what each one rests on."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import partial

from omwatch.ingest.outline import Outline
from omwatch.model.entry import Entry, MemoryKind, MemoryRecord
from omwatch.model.message import OUTPUT
from omwatch.model.status import OccurrenceStatus
from omwatch.privacy.admission import Admission, Admitted, Refusal
from omwatch.sources import own_data, pi
from omwatch.store import entries, occurrences
from omwatch.store.database import Database
from omwatch.store.evidence import EvidenceLine, Holders
from omwatch.store.ledgers import Ledger
from omwatch.store.occurrences import Occurrence
from omwatch.store.write import SessionRows, write
from omwatch.system import clock

_ACTIVE = OccurrenceStatus()


class Recorder:
    """Archives the records of one session."""

    def __init__(self, db: Database, ledger: Ledger, outline: Outline, admission: Admission) -> None:
        assert ledger.session and ledger.header
        self._db, self._ledger_id, self._outline, self._admission = db, ledger.id, outline, admission
        self._session, self._header = ledger.session, ledger.header
        self.archived = 0
        self.forgotten_exchanges: set[int] = set()
        """The exchanges that a forgotten memory cites."""

    def store(self, entry: Admitted, records: list[MemoryRecord]) -> None:
        """The records of one entry are written together, since a statement costs more than a row."""
        recorded_at = clock.normalise(entry.timestamp)
        traced = [(record, *self._cited_by(record)) for record in records]
        cited = {entry_id for _, sources, _ in traced for entry_id in sources}
        slots = self._outline.slots(cited)
        forgotten_words = self._admission.forgotten_words(lambda: self._outline.fetch(cited))

        admitted = []
        for record, sources, missing_supports in traced:
            is_observation, found = (
                record.kind is MemoryKind.OBSERVATION,
                [slots[id] for id in sources if id in slots],
            )
            absent = self._not_stored([id for id in sources if id not in slots]) + missing_supports
            if refusal := self._admission.refusal_of(record, found, absent):
                if refusal is Refusal.FORGOTTEN and is_observation:
                    self.forgotten_exchanges.update(slot.exchange for slot in found if slot.is_source)
                if (record.index, record.id) not in occurrences.ids_in_entry(
                    self._db, self._session, entry.id
                ):
                    self._admission.note_refused(record, refusal)
            elif is_observation and not forgotten_words.isdisjoint(sources):
                self._admission.note_refused(record, Refusal.FORGOTTEN)
            else:
                admitted.append(
                    Occurrence(
                        id=0,
                        project_id=self._session.project_id,
                        session_id=self._session.id,
                        entry_id=entry.id,
                        record_index=record.index,
                        recorded_at=recorded_at,
                        memory_id=record.id,
                        kind=record.kind.value,
                        content=record.content,
                        relevance=record.relevance,
                        timestamp=record.timestamp,
                        standing=_ACTIVE,
                        supports=[] if is_observation else list(record.cites),
                        sources=sources,
                        missing_sources=[],
                        non_sources=[id for id in sources if id in slots and not slots[id].is_source],
                        missing_supports=missing_supports,
                    )
                )
        evidence = partial(self._evidence, forgotten_words)
        written = write(
            self._db, SessionRows(self._session, self._header, occurrences=admitted, evidence=evidence)
        )
        self.archived += written.occurrences
        if written.awaited:
            entries.await_ids(self._db, self._ledger_id, entry.id, written.awaited)

    def _cited_by(self, record: MemoryRecord) -> tuple[list[str], list[str]]:
        """A record's source entries, and the supporting observations that the session lacks.

        A reflection's sources are those of its supporting observations, in order, each once.
        """
        if record.kind is MemoryKind.OBSERVATION:
            return list(record.cites), []
        supports = occurrences.first_sources(self._db, self._session, record.cites)
        sources = dict.fromkeys(entry_id for id in record.cites for entry_id in supports.get(id, ()))
        return list(sources), [id for id in record.cites if id not in supports]

    def _not_stored(self, entry_ids: list[str]) -> list[str]:
        stored = Holders(self._db, self._session, entry_ids).by_entry if entry_ids else {}
        return [entry_id for entry_id in entry_ids if entry_id not in stored]

    def _evidence(self, forgotten: Collection[str], entry_ids: Collection[str]) -> Iterator[EvidenceLine]:
        for entry, slot in self._outline.fetch([id for id in entry_ids if id not in forgotten]):
            if (
                slot.is_source
                and not _shows_own_data(entry)
                and not isinstance(kept := self._admission.admit(entry, slot), Refusal)
            ):
                yield EvidenceLine(kept.id, kept.type, kept.timestamp, kept.line)


def _shows_own_data(entry: Entry) -> bool:
    if not (b"[id:" in entry.line or b'\\"parent' in entry.line or b'\\"payload' in entry.line):
        return False
    return any(part.role in OUTPUT and own_data.is_shown_in(part.text) for part in pi.message_in(entry).parts)

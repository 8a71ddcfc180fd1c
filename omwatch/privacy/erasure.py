"""Work out what tombstones cover in the archive, at a cost that follows what goes."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from omwatch.privacy import forks, message_erasure, tombstones
from omwatch.privacy.forks import Lineage
from omwatch.privacy.tombstone_rules import TombstoneRules
from omwatch.privacy.tombstones import Covers, Tombstone
from omwatch.store import evidence, occurrences
from omwatch.store.database import Database
from omwatch.store.erase import Bystander, ErasurePlan
from omwatch.store.evidence import EvidenceKey
from omwatch.store.ledgers import SessionKey
from omwatch.store.occurrences import OccurrenceKey


def plan_for(db: Database, stones: Collection[Tombstone], scratch: Path) -> ErasurePlan:
    """What is stored that would not be admitted under these tombstones."""
    naming = tombstones.by_id(stones)

    @functools.cache
    def forgotten_in(session: SessionKey) -> TombstoneRules:
        lineage = Lineage.of_session(db, session, scratch)
        return TombstoneRules(db, session.project_id, lineage, naming)

    memory_ids, entry_ids = (
        {tombstone.id for tombstone in stones if tombstone.covers == kind}
        for kind in (Covers.MEMORY, Covers.ENTRY)
    )
    named = {
        SessionKey(tombstone.project_id, tombstone.id)
        for tombstone in stones
        if tombstone.covers == Covers.SESSION
    }
    cut_off = named and named | {
        session for session in forks.every_fork(db, scratch) if forgotten_in(session).cutoffs
    }
    stored = {*occurrences.keys_of_memories(db, memory_ids), *occurrences.keys_in_entries(db, entry_ids)}
    stored.update(key for session in cut_off for key in occurrences.keys_in_session(db, session))
    forgotten = {key for key in stored if forgotten_in(key.session).has_memory(key.memory_id)}
    said, words = message_erasure.plan_for(db, stones, forgotten, cut_off, forgotten_in)
    erased_lines = {EvidenceKey(message.session, message.entry_id, message.time) for message in words}
    citing = {id for key in erased_lines for id in evidence.citing(db, key)}
    going = sorted(
        forgotten
        | {key for key in stored if forgotten_in(key.session).has_entry(key.entry_id, key.recorded_at)}
        | {key for key in occurrences.keys_by_id(db, citing) if key.is_observation}
    )
    lines = {
        *evidence.with_ids(db, entry_ids),
        *(key for session in cut_off for key in evidence.in_session(db, session)),
    }
    lost = {key for key in lines if forgotten_in(key.session).has_entry(key.entry_id, key.timestamp)}
    lost |= _cited_only_by(db, {key.id for key in going})
    lost |= {key for key in erased_lines if evidence.citing(db, key)}
    touched = {key.session for rows in (going, lost, said.messages) for key in rows} | named
    return replace(
        said,
        occurrences=going,
        evidence=lost,
        bystanders=_bystanders(db, going, lost),
        session_ids={session.id for session in touched},
    )


def _cited_only_by(db: Database, occurrence_ids: set[int]) -> set[EvidenceKey]:
    cited = {key for id in occurrence_ids for key in evidence.cited_by(db, id)}
    return {key for key in cited if occurrence_ids.issuperset(evidence.citing(db, key))}


def _bystanders(
    db: Database, going: Sequence[OccurrenceKey], lost: Collection[EvidenceKey]
) -> list[Bystander]:
    sources, supports, memory_ids = defaultdict(list), defaultdict(list), defaultdict(set)
    for key in lost:
        for occurrence_id in evidence.citing(db, key):
            sources[occurrence_id].append(key.entry_id)
    for occurrence_key in going:
        memory_ids[occurrence_key.session].add(occurrence_key.memory_id)
    for session, ids in memory_ids.items():
        for occurrence_id, memory_id in occurrences.resting_on(db, session, ids):
            supports[occurrence_id].append(memory_id)
    kept = (sources.keys() | supports.keys()) - {key.id for key in going}
    return [Bystander(key, sources[key.id], supports[key.id]) for key in occurrences.keys_by_id(db, kept)]

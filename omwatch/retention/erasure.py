"""Taking out of the archive's tables what tombstones cover, at a cost that follows what goes."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from omwatch.archive import evidence, memories, messages, occurrences, passages, projects
from omwatch.archive.database import Database
from omwatch.archive.evidence import EvidenceKey
from omwatch.archive.ledgers import Session
from omwatch.archive.messages import Message
from omwatch.archive.occurrences import OccurrenceKey
from omwatch.retention import conversations, forks, remains, tombstones
from omwatch.retention.forks import Lineage
from omwatch.retention.tombstone_rules import TombstoneRules
from omwatch.retention.tombstones import Covers, Tombstone


@dataclass(frozen=True)
class Bystander:
    """An occurrence that is kept, but loses evidence or a supporting observation."""

    key: OccurrenceKey
    lost_sources: list[str]
    lost_supports: list[str]


@dataclass(frozen=True)
class ErasurePlan:
    occurrences: Sequence[OccurrenceKey] = ()
    evidence: Collection[EvidenceKey] = ()
    bystanders: Sequence[Bystander] = ()
    session_ids: Collection[str] = ()
    """The sessions that lose anything, and those that are forgotten though nothing of theirs is archived."""
    messages: Collection[Message] = ()
    passages: Collection[int] = ()
    """The numbers of those that no other session holds."""
    exchanges: Collection[tuple[int, str]] = ()
    """Those that go with a memory or its evidence, each with its project."""

    @property
    def memories(self) -> dict[str, set[str]]:
        """By project, the ids of the memories that lose an occurrence."""
        found = defaultdict(set)
        for each in self.occurrences:
            found[each.session.project_id].add(each.memory_id)
        return dict(found)


_Rules = Callable[[Session], TombstoneRules]


def plan_for(db: Database, stones: Collection[Tombstone], scratch: Path) -> ErasurePlan:
    """What is stored that would not be admitted under these tombstones."""
    naming = tombstones.by_id(stones)

    @functools.cache
    def forgotten_in(session: Session) -> TombstoneRules:
        lineage = Lineage.of_session(db, session, scratch)
        return TombstoneRules(db, session.project_id, lineage, naming)

    memory_ids, entry_ids = (
        {each.id for each in stones if each.covers == kind} for kind in (Covers.MEMORY, Covers.ENTRY)
    )
    named = {Session(each.project_id, each.id) for each in stones if each.covers == Covers.SESSION}
    cut_off = named and named | {each for each in forks.every_fork(db, scratch) if forgotten_in(each).cutoffs}
    stored = {*occurrences.keys_of_memories(db, memory_ids), *occurrences.keys_in_entries(db, entry_ids)}
    stored.update(key for session in cut_off for key in occurrences.keys_in_session(db, session))
    going = sorted(
        each
        for each in stored
        if forgotten_in(each.session).has_memory(each.memory_id)
        or forgotten_in(each.session).has_entry(each.entry_id, each.recorded_at)
    )
    lines = {
        *evidence.with_ids(db, entry_ids),
        *(key for session in cut_off for key in evidence.in_session(db, session)),
    }
    lost = {each for each in lines if forgotten_in(each.session).has_entry(each.entry_id, each.timestamp)}
    lost |= _cited_only_by(db, {each.id for each in going})
    exchanges = _exchanges_behind(db, stones, going, forgotten_in)
    said = _messages(db, stones, exchanges, cut_off, forgotten_in)
    touched = {each.session for rows in (going, lost, said) for each in rows} | named
    session_ids, bystanders = {each.id for each in touched}, _bystanders(db, going, lost)
    return ErasurePlan(going, lost, bystanders, session_ids, said, passages.left_without(db, said), exchanges)


def _exchanges_behind(
    db: Database, stones: Collection[Tombstone], going: Sequence[OccurrenceKey], forgotten_in: _Rules
) -> set[tuple[int, str]]:
    """Those with an entry that a forgotten memory cites, now or when its tombstones were written."""
    cited = [
        message
        for each in going
        if forgotten_in(each.session).has_memory(each.memory_id)
        for message in messages.of_entries(db, each.session, occurrences.sources_of(db, each.id))
    ]
    explained = {each.entry_id for each in cited}
    others = [
        each
        for each in stones
        if each.covers == Covers.ENTRY and not each.session_id and each.id not in explained
    ]
    named = messages.with_entry_ids(db, projects.roots(db), {each.id for each in others}) if others else []
    cited += [
        each for each in named if forgotten_in(each.session).takes_its_exchange(each.entry_id, each.time)
    ]
    return {(each.exchange, each.project_id) for each in cited}


def _messages(
    db: Database,
    stones: Collection[Tombstone],
    behind: Collection[tuple[int, str]],
    cut_off: Iterable[Session],
    forgotten_in: _Rules,
) -> set[Message]:
    exchanges, keys = (
        {int(each.id, 16) for each in stones if each.covers == kind}
        for kind in (Covers.EXCHANGE, Covers.MESSAGE)
    )
    whole = [
        each
        for each in messages.in_exchanges(db, exchanges | {exchange for exchange, _ in behind})
        if any((each.exchange, id) in behind for id in forgotten_in(each.session).every_project)
        or forgotten_in(each.session).has_exchange(each.exchange)
    ]
    single = [
        each for each in messages.with_keys(db, keys) if forgotten_in(each.session).has_message(each.key)
    ]
    earlier = [
        each
        for session in cut_off
        for each in messages.in_session(db, session)
        if forgotten_in(session).cuts_off(each.entry_id, each.time)
    ]
    return {*conversations.with_retellings(db, whole), *single, *earlier}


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
    for each in going:
        memory_ids[each.session].add(each.memory_id)
    for session, ids in memory_ids.items():
        for occurrence_id, memory_id in occurrences.resting_on(db, session, ids):
            supports[occurrence_id].append(memory_id)
    kept = (sources.keys() | supports.keys()) - {each.id for each in going}
    return [Bystander(each, sources[each.id], supports[each.id]) for each in occurrences.keys_by_id(db, kept)]


def carry_out(db: Database, plan: ErasurePlan) -> None:
    """Call within a transaction. What this leaves outside the tables is `remains`."""
    for each in plan.bystanders:
        occurrences.note_missing(db, each.key.id, each.lost_sources, each.lost_supports)
    for occurrence in plan.occurrences:
        occurrences.erase(db, occurrence)
    for line in plan.evidence:
        evidence.erase(db, line)
    for project_id, memory_ids in plan.memories.items():
        memories.derive_after_erasure(db, project_id, memory_ids)
    conversations.forget(db, plan.messages)
    tombstones.note_exchanges(db, plan.exchanges)
    remains.note_logged(db, plan.session_ids)
    if plan.occurrences or plan.evidence:
        remains.note_in_files(db)

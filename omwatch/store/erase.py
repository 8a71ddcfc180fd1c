"""The one function that deletes stored text. `privacy/` decides what goes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from omwatch.store import (
    documents,
    evidence,
    memories,
    messages,
    occurrences,
    passages,
    residue,
    sessions,
    vectors,
)
from omwatch.store.database import Database
from omwatch.store.evidence import EvidenceKey
from omwatch.store.messages import Message
from omwatch.store.occurrences import OccurrenceKey
from omwatch.system import audit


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
    messages: Collection[Message] = ()
    every_message: bool = False
    gaps: Mapping[int, str] = field(default_factory=dict)
    """The earliest position at which something goes that a later summary may repeat, by session number."""
    implied: Collection[tuple[int, str]] = ()
    """The exchanges that go with a memory or its evidence, each with its project."""
    session_ids: Collection[str] = ()
    """The sessions whose lines must leave the audit log."""
    passages: Collection[int] = ()
    """For a preview: the numbers of the passages that no other session holds."""

    @property
    def memories(self) -> dict[str, set[str]]:
        """The ids of the memories that lose an occurrence, by project."""
        found = defaultdict(set)
        for key in self.occurrences:
            found[key.session.project_id].add(key.memory_id)
        return dict(found)


def erase(db: Database, plan: ErasurePlan, for_new_tombstones: bool = False) -> int:
    """Call within a transaction. Returns how many passages went. `residue` tracks what stays outside the tables."""
    # A copy or a repeat that the index left out may now be the only occurrence of its memory.
    going = {occurrence.id for occurrence in plan.occurrences}
    repeats = occurrences.keys_of_memories(db, {key.memory_id for key in plan.occurrences}) if going else []
    changed = {bystander.key.id for bystander in plan.bystanders if bystander.lost_sources}
    if going or changed:
        documents.remove(db, going)
        documents.reindex(db, changed | {key.id for key in repeats} - going)
    for bystander in plan.bystanders:
        occurrences.note_missing(db, bystander.key.id, bystander.lost_sources, bystander.lost_supports)
    for occurrence in plan.occurrences:
        occurrences.erase(db, occurrence)
    evidence.erase(db, plan.evidence)
    for project_id, memory_ids in plan.memories.items():
        memories.derive_after_erasure(db, project_id, memory_ids)
        vectors.erase(db, project_id, memory_ids)

    sessions.note_gaps(db, plan.gaps)
    numbers = passages.left_without(db, plan.messages) if plan.messages else set()
    if plan.messages:
        passages.erase(db, numbers)
        messages.erase(db, plan.messages)
    quoted = {message.session_id for message in plan.messages}
    if plan.every_message:
        quoted = sessions.erase_all(db)

    db.executemany("INSERT OR IGNORE INTO implied_tombstones VALUES (?, ?)", plan.implied)
    residue.note_logged(
        db, [*plan.session_ids, *(audit.QUOTING + id for id in quoted.difference(plan.session_ids))]
    )
    if plan.occurrences or plan.evidence or plan.messages or plan.every_message:
        residue.note_in_files(db)
        if not for_new_tombstones:
            residue.note_other_erasure(db)
    return len(numbers)

"""The facts that a project's Lean Context store is offered: the best of its whole repository."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from datetime import date
from typing import NamedTuple

from omwatch.leanctx import facts, progress
from omwatch.leanctx.facts import Fact
from omwatch.leanctx.progress import SyncProgress
from omwatch.model.audience import LEAN_CONTEXT, Level
from omwatch.model.entry import MemoryKind
from omwatch.model.status import MemoryStatus
from omwatch.notes.corrections import Corrections, digests, is_observed_again
from omwatch.notes.note import GLOBAL
from omwatch.notes.scopes import Scopes
from omwatch.notes.snapshot import NotesSnapshot
from omwatch.repositories import grouping, identify
from omwatch.store import memories, metadata, occurrences, projects
from omwatch.store.database import Database
from omwatch.store.memories import Memory

_CLOSINGS_FOLLOWED = "closings_followed"


class Offer(NamedTuple):
    facts: list[Fact]
    """The eligible ones, best first."""
    removable: set[str]
    """The keys in the store that we may remove: we sent them, or can restore them, or they were forgotten."""


def to(
    db: Database,
    project: SyncProgress,
    held: Collection[str],
    wanted: int,
    snapshot: NotesSnapshot,
    levels: Mapping[str, Level],
) -> Offer:
    """`held` are the keys in the store that look like ours. At least `wanted` facts are offered, if there are."""
    reach, scopes = projects.reach(db, project.project_id), _scopes(db, snapshot, project.project_id)
    ended = Corrections(
        snapshot,
        date.today(),
        lambda scope, line: scope in scopes.ever and not is_observed_again(db, reach, line),
    )
    barred = ended.closed | {id for id, level in levels.items() if not LEAN_CONTEXT.sees(id, level)}
    held_ids = [*map(facts.memory_id, held)]
    in_store = [memory for id in reach for memory in memories.by_id(db, id, held_ids)]
    newest = [memory for id in reach for memory in memories.newest_of_each_sort(db, id, wanted + len(barred))]
    ranked = facts.best_first(
        memory
        for memory in _deduplicated(in_store + newest)
        if memory.id not in barred and facts.eligible(memory.grade, memory.status, project.include_all)
    )

    def rests_on_closed(memory: Memory) -> bool:
        may = ended.closed and memory.kind is MemoryKind.REFLECTION
        return bool(may) and not ended.closed.isdisjoint(occurrences.supports_of_memory(db, reach, memory.id))

    corrections = [
        facts.correction(note)
        for note in ended.corrections
        if LEAN_CONTEXT.sees(note.id, note.level, note.scope in scopes.visible)
    ]
    known = {memory.id for memory in in_store} | snapshot.every.keys()
    known.update(memory_id for id in reach for memory_id in memories.forgotten_among(db, id, held_ids))
    sent = _sent_to_its_folder(db, project.project_id)
    return Offer(
        corrections + [facts.fact_for(memory, rests_on_closed(memory)) for memory in ranked],
        {key for key in held if key in sent or facts.memory_id(key) in known},
    )


def _deduplicated(found: list[Memory]) -> list[Memory]:
    """Of a memory that several folders have, keep the newest active copy."""
    ordered = sorted(
        found,
        key=lambda memory: (memory.status is MemoryStatus.ACTIVE, memory.recorded_at, memory.project_id),
    )
    return list({memory.id: memory for memory in ordered}.values())


def _sent_to_its_folder(db: Database, project_id: str) -> set[str]:
    """Lean Context knows a store by its path, so one that takes over a folder may find the facts of the last."""
    root = projects.root_of(db, project_id)
    eras = identify.ever_at(projects.record_of(db), root) if root else []
    return {key for id in {project_id, *(project.id for project in eras)} for key in progress.sent(db, id)}


def _scopes(db: Database, snapshot: NotesSnapshot, project_id: str) -> Scopes:
    known = projects.record_of(db)
    folder = known.folder(project_id) if snapshot.closed_elsewhere else None
    return snapshot.scopes_of(known, folder.project) if folder else Scopes(GLOBAL, frozenset(), None)


def is_behind(db: Database, snapshot: NotesSnapshot) -> bool:
    return bool(_changed_scopes(db, digests(snapshot)))


def follow(db: Database, snapshot: NotesSnapshot) -> None:
    """Mark the projects that are behind, because memories were closed, replaced or opened again."""
    now, known = digests(snapshot), projects.record_of(db)
    changed = _changed_scopes(db, now)
    folders = grouping.folders(known, projects.roots(db))
    concerned = [
        folder.project.id for folder in folders if changed & snapshot.scopes_of(known, folder.project).ever
    ]
    progress.touch_each(db, concerned)
    metadata.put(db, _CLOSINGS_FOLLOWED, json.dumps(now))


def _changed_scopes(db: Database, now: Mapping[str, str]) -> set[str]:
    before = json.loads(metadata.get(db, _CLOSINGS_FOLLOWED) or "{}")
    return {scope for scope, _ in now.items() ^ before.items()}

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
from omwatch.notes import corrections as closings
from omwatch.notes.corrections import Corrections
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
    shelf: NotesSnapshot,
    levels: Mapping[str, Level],
) -> Offer:
    """`held` are the keys in the store that look like ours. At least `wanted` facts are offered, if there are."""
    reach, scopes = projects.reach(db, project.project_id), _scopes(db, shelf, project.project_id)
    ended = Corrections(
        shelf,
        date.today(),
        lambda scope, line: scope in scopes.ever and not closings.is_overtaken(db, reach, line),
    )
    barred = ended.closed | {id for id, level in levels.items() if not LEAN_CONTEXT.sees(id, level)}
    held_ids = [*map(facts.memory_id, held)]
    in_store = [each for id in reach for each in memories.by_id(db, id, held_ids)]
    newest = [each for id in reach for each in memories.newest_of_each_sort(db, id, wanted + len(barred))]
    ranked = facts.best_first(
        each
        for each in _one_of_each(in_store + newest)
        if each.id not in barred and facts.eligible(each.grade, each.status, project.include_all)
    )

    def rests_on_closed(memory: Memory) -> bool:
        may = ended.closed and memory.kind is MemoryKind.REFLECTION
        return bool(may) and not ended.closed.isdisjoint(occurrences.supports_of_memory(db, reach, memory.id))

    corrections = [
        facts.correction(each)
        for each in ended.corrections
        if LEAN_CONTEXT.sees(
            each.id,
            each.level,
            each.scope in scopes.visible,
        )
    ]
    known = {each.id for each in in_store} | shelf.every.keys()
    known.update(each for id in reach for each in memories.forgotten_among(db, id, held_ids))
    sent = _sent_to_its_folder(db, project.project_id)
    return Offer(
        corrections + [facts.fact_for(each, rests_on_closed(each)) for each in ranked],
        {key for key in held if key in sent or facts.memory_id(key) in known},
    )


def _one_of_each(found: list[Memory]) -> list[Memory]:
    """Of a memory that several folders have, the newest that is active."""
    ordered = sorted(
        found, key=lambda each: (each.status is MemoryStatus.ACTIVE, each.recorded_at, each.project_id)
    )
    return list({each.id: each for each in ordered}.values())


def _sent_to_its_folder(db: Database, project_id: str) -> set[str]:
    """Lean Context knows a store by its path, so one that takes over a folder may find the facts of the last."""
    root = projects.root_of(db, project_id)
    eras = identify.ever_at(projects.record_of(db), root) if root else []
    return {key for id in {project_id, *(each.id for each in eras)} for key in progress.sent(db, id)}


def _scopes(db: Database, shelf: NotesSnapshot, project_id: str) -> Scopes:
    known = projects.record_of(db)
    folder = known.folder(project_id) if shelf.closed_elsewhere else None
    return shelf.scopes_of(known, folder.project) if folder else Scopes(GLOBAL, frozenset(), None)


def is_behind(db: Database, shelf: NotesSnapshot) -> bool:
    return bool(_changed_scopes(db, closings.digests(shelf, date.today())))


def follow(db: Database, shelf: NotesSnapshot) -> None:
    """Note which projects have something to catch up with, since memories were closed, replaced or opened again."""
    now, known = closings.digests(shelf, date.today()), projects.record_of(db)
    changed = _changed_scopes(db, now)
    folders = grouping.folders(known, projects.roots(db))
    concerned = [each.project.id for each in folders if changed & shelf.scopes_of(known, each.project).ever]
    progress.touch_each(db, concerned)
    metadata.put(db, _CLOSINGS_FOLLOWED, json.dumps(now))


def _changed_scopes(db: Database, now: Mapping[str, str]) -> set[str]:
    before = json.loads(metadata.get(db, _CLOSINGS_FOLLOWED) or "{}")
    return {scope for scope, _ in now.items() ^ before.items()}

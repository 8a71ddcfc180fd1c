"""Checking that memories which were forgotten, or made private, have really left Lean Context."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from omwatch.leanctx import facts, leftovers, progress
from omwatch.leanctx.leftovers import CopyLocation
from omwatch.leanctx.reconciler import SyncState
from omwatch.lookup.view import View
from omwatch.model.audience import LEAN_CONTEXT, Level
from omwatch.operations.core.runtime import Runtime
from omwatch.privacy import levels
from omwatch.repositories import identify
from omwatch.store import memories, projects
from omwatch.store.database import Database
from omwatch.system.launcher import runnable

_WHEN_THEY_GO = runnable(
    "They go at the next `omwatch sync` at which that folder exists, with the remote that it had, "
    "and `lean-ctx` is installed."
)


class Leftovers(NamedTuple):
    """A sentence for each place that still has any of them."""

    owed: list[str]
    """Facts that omwatch has yet to remove."""
    out_of_reach: list[str]
    """Files that only the user can clear."""


class Withdrawal:
    def __init__(self, view: View, memory_ids: Mapping[str, Collection[str]]) -> None:
        """Takes the memory ids by project. Create it before the erasure, since the check needs the memories' text."""
        self._is_owner = view.audience.is_owner
        self._texts: dict[str, dict[str, str]] = {}
        for project_id, ids in memory_ids.items():
            texts = {memory.id: memory.content for memory in memories.by_id(view.db, project_id, ids)}
            for reader in projects.readers(view.db, project_id):
                if reader == project_id or progress.sent(view.db, reader):
                    self._texts.setdefault(reader, {}).update(texts)

    def check(self, runtime: Runtime, state: SyncState) -> Leftovers:
        """Call once Lean Context has caught up, or has failed to."""
        owed, out_of_reach = [], []
        for project_id, texts in self._texts.items():
            with runtime.readers.snapshot() as db:
                root = projects.root_of(db, project_id) or Path("/")
                wanted = _still_wanted(db, project_id, texts, levels.read(runtime.paths.levels))
                gone = {id: text for id, text in texts.items() if id not in wanted}
                is_owed = _is_owed(db, project_id, gone) and not _was_left(db, project_id, root)
            if is_owed and state is not SyncState.FAILED:
                owed.append(f"Lean Context still has facts of it for {root}. {_WHEN_THEY_GO}")
            out_of_reach += [
                f"Out of reach: Lean Context still has it in {leftover.path}. "
                + (leftover.advice if self._is_owner else "The user can take it out there.")
                for leftover in leftovers.find_leftovers(gone, root, runtime.config.lean_ctx)
                if not (is_owed and leftover.place in (CopyLocation.CURRENT_STORE, CopyLocation.STORE))
            ]
        return Leftovers(owed, list(dict.fromkeys(out_of_reach)))


def _still_wanted(
    db: Database, project_id: str, memory_ids: Collection[str], known: Mapping[str, Level]
) -> set[str]:
    """Whether a memory must stay, as when a session is forgotten and another has recorded the same memory."""
    stored = [
        memory for id in projects.reach(db, project_id) for memory in memories.by_id(db, id, memory_ids)
    ]
    return {
        memory.id for memory in stored if LEAN_CONTEXT.sees(memory.id, known.get(memory.id, Level.PROJECT))
    }


def _was_left(db: Database, project_id: str, root: Path) -> bool:
    """Whether its repository goes on in other folders. Nobody will bring back an old name or a removed worktree."""
    known = projects.record_of(db)
    return not identify.is_in_place(known, root, project_id) and identify.is_read(known, project_id)


def _is_owed(db: Database, project_id: str, memory_ids: Collection[str]) -> bool:
    """Whether a later round is still to remove any of them: `lean-ctx` can only work in a folder that exists."""
    is_behind = any(project.is_behind for project in progress.load(db, project_id))
    return is_behind and any(facts.memory_id(key) in memory_ids for key in progress.sent(db, project_id))

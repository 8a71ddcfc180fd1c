"""Merging a backup into what is here.

Restrictions are written before the data they cover: tombstones and levels, notes, then rows. Every write only adds what
is missing, so a restore that is cut short leaves nothing exposed, and the next one finishes it.
"""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable
from functools import partial
from typing import TypedDict

from omwatch.leanctx import progress
from omwatch.model.audience import LEAN_CONTEXT, Audience
from omwatch.notes import merging
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import note_changes
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.lean_ctx_removal import Withdrawal
from omwatch.operations.shared.note_changes import NoteChangeResult
from omwatch.paths import Paths
from omwatch.privacy import erasure, levels, tombstones
from omwatch.privacy.tombstones import Tombstone
from omwatch.render import changes
from omwatch.repositories import registry
from omwatch.restoring import headers, rows, sifting
from omwatch.restoring import levels as merged_levels
from omwatch.restoring.backup import Backup
from omwatch.restoring.manifest import NOTES
from omwatch.restoring.source import BackupSource
from omwatch.restoring.steps import ROW, Step, Tally, sliced
from omwatch.sources import loader
from omwatch.store import projects
from omwatch.store.database import Database, transaction
from omwatch.store.erase import ErasurePlan
from omwatch.store.ledgers import SessionKey

_ADDED = (
    "memories occurrences evidence statuses sessions passages notes note_changes levels tombstones".split()
)
_ERASED = ("memories", "passages")
_LEFT_OUT = ("memories", "passages", "sessions", "conversations")
_CHECKING = "Checking the backup"


class RestoreResult(NoteChangeResult):
    """The counts are by kind."""

    added: dict[str, int]
    left_out: dict[str, int]
    erased: dict[str, int]
    knowledge: str
    errors: list[str]
    notices: list[str]
    out_of_reach: list[str]


class RestoreProgressResult(TypedDict):
    stage: str
    done: int
    total: int


_one_at_a_time = threading.Lock()
current_progress: RestoreProgressResult = {"stage": _CHECKING, "done": 0, "total": 0}
"""Changed only under that lock."""


class _Rules:
    """The tombstones, the config and the repositories, as they were when the copy was sifted."""

    def __init__(self, paths: Paths) -> None:
        self._state, self._grouping = paths.state, registry.read(paths.state).position
        self._stamps = {path: loader.stamp_of(path) for path in map(str, (paths.tombstones, paths.config))}

    def have_changed(self) -> bool:
        is_regrouped = bool(registry.read(self._state).regrouped_since(self._grouping))
        return is_regrouped or any(loader.stamp_of(path) != stamp for path, stamp in self._stamps.items())


class _RulesChanged(Exception):
    pass


def merge_backup(
    runtime: Runtime, backup: Backup, request: ProjectRequest, audience: Audience
) -> RestoreResult:
    with _one_at_a_time:
        runtime.engine.check_in_place()
        try:
            with backup.archive() as copy:
                return _Restoring(runtime, request, audience, backup, copy).run()
        except Exception:
            for project_id in _behind_in_lean_context(runtime):  # what came in before that stays
                runtime.engine.lean_context.ask(project_id)
            raise
        finally:
            current_progress.update({"stage": _CHECKING, "done": 0, "total": 0})


class _Restoring:
    def __init__(
        self, runtime: Runtime, request: ProjectRequest, audience: Audience, backup: Backup, copy: Database
    ) -> None:
        self._runtime, self._engine, self._paths = runtime, runtime.engine, runtime.paths
        self._request, self._audience, self._backup, self._copy = request, audience, backup, copy
        self._tally = Tally()
        self._notices: list[str] = []

    def run(self) -> RestoreResult:
        levels.read(self._paths.levels)  # if this side's is damaged, that shows before anything is written
        self._engine.apply_rules()
        self._exchange_headers()
        withdrawal = self._take_restrictions()
        committed = self._take_notes()
        while True:
            try:
                self._take_rows()
                return {**committed, **self._finish(withdrawal)}
            except _RulesChanged:
                self._exchange_headers()

    def _exchange_headers(self) -> None:
        """Give each archive the other's projects and ledgers, which exclusions and tombstones are matched against."""
        copy = self._copy
        registry.read(self._paths.state).merge(self._backup.projects)
        projects.look_at_all(copy)  # the copy lies beside the archive, so both go by the one record
        with self._runtime.readers.snapshot() as db, transaction(copy):
            if self._request.project:  # a fresh clone may be new to omwatch, and is to get its facts
                projects.for_folder(db, self._request.project)
            headers.add_projects(copy, headers.projects_in(db))
            for ledger in headers.ledgers_in(db):
                headers.add_ledger(copy, ledger)
        excluded = self._excluded()
        self._engine.write(headers.add_projects, sifting.projects_in(copy, excluded))
        self._write(
            Step(ROW * (2 + len(ledger.off_ids) // 10), partial(headers.add_ledger, known=ledger))
            for ledger in headers.ledgers_in(copy, excluded)
        )

    def _excluded(self) -> set[SessionKey]:
        return sifting.excluded(self._copy, self._runtime.policy.exclude, self._paths.state)

    def _take_restrictions(self) -> Withdrawal:
        """The backup's levels and tombstones."""
        known, paths = set(self._tombstones()), self._paths
        stones = list(
            dict.fromkeys(tombstone for tombstone in self._backup.tombstones if tombstone not in known)
        )
        with self._runtime.view(self._request, self._audience) as view:
            changed = merged_levels.changes(view.db, view.levels, self._copy, self._backup.levels)
            given = {**view.levels, **changed}
            private = [
                entry for db in (view.db, self._copy) for entry in merged_levels.private_entries(db, given)
            ]
            leaving = merged_levels.holders(
                view.db, [id for id in changed if not LEAN_CONTEXT.sees(id, changed[id])]
            )
            for project_id, ids in erasure.plan_for(view.db, stones, paths.state).memories.items():
                leaving.setdefault(project_id, set()).update(ids)
            withdrawal = Withdrawal(view, leaving)
        self._engine.write(partial(merged_levels.store, paths.levels, changed, private))
        if stones:
            self._tally.erased.update(_counts(self._engine.forget(stones)))
        self._tally.added.update(levels=len(changed), tombstones=len(stones))
        return withdrawal

    def _take_notes(self) -> NoteChangeResult:
        if not self._backup.notes:
            return {}
        current_progress.update({"stage": "Merging notes"})
        with note_changes.writing(self._runtime, self._request) as opened:
            merged = merging.merge(
                opened, self._backup.notes, self._backup.manifest.reworded, self._backup.manifest.edited
            )
        self._tally.added.update(notes=merged.notes, note_changes=merged.lines)
        self._notices += [
            f"Not merged, since it was edited on both sides: {self._backup.folder / NOTES / name}. "
            "Make the two the same by hand."
            for name in merged.differing
        ]
        return note_changes.outcome(opened)

    def _take_rows(self) -> None:
        copy, readers, scratch = self._copy, self._runtime.readers, self._paths.state
        rules = _Rules(self._paths)
        self._engine.apply_rules()
        policy, excluded = self._runtime.policy, self._excluded()
        with readers.snapshot() as db:
            self._tally.left_out.update(
                _counts(sifting.erase_forgotten(copy, db, self._tombstones(), scratch))
            )
            implied = tombstones.implied(copy) - tombstones.implied(db)
        if implied:
            self._tally.erased["passages"] += self._engine.write(sifting.erase_implied, implied, scratch)
        current_progress.update(
            {"stage": "Merging memories and sessions", "done": 0, "total": BackupSource(copy, readers).size()}
        )
        self._write(
            rows.steps(copy, readers, policy, excluded, self._tally, self._backup.may_be_damaged), rules
        )

    def _write(self, steps: Iterable[Step], rules: _Rules | None = None) -> None:
        """Write in short transactions, so that flushes can go between them. With `rules`, stop if those change."""

        def write(batch: Collection[Step], db: Database) -> None:
            if rules and rules.have_changed():
                raise _RulesChanged
            for step in batch:
                step.write(db)

        for batch, _ in sliced(steps, lambda step: step.cost):
            self._engine.write(partial(write, batch))
            current_progress["done"] += sum(step.rows for step in batch)

    def _finish(self, withdrawal: Withdrawal) -> RestoreResult:
        current_progress.update({"stage": "Finishing", "done": current_progress["total"]})
        engine, tally = self._engine, self._tally
        engine.follow_notes()
        knowledge, failures = engine.lean_context.catch_up(_behind_in_lean_context(self._runtime))
        left = withdrawal.check(self._runtime, knowledge)
        errors = [*failures, *left.owed]
        if not engine.finish_erasing():
            errors.append(changes.still_in_files(engine.health().cleanup_obstacle))
        if engine.watching:
            engine.embedder.wake()
        else:
            engine.embedder.catch_up(engine.write)
        return {
            "added": {kind: tally.added[kind] for kind in _ADDED},
            "erased": {kind: tally.erased[kind] for kind in _ERASED},
            "left_out": {kind: tally.left_out[kind] for kind in _LEFT_OUT},
            "knowledge": knowledge,
            "errors": errors,
            "notices": self._notices,
            "out_of_reach": left.out_of_reach,
        }

    def _tombstones(self) -> list[Tombstone]:
        with self._runtime.readers.snapshot() as db:
            return tombstones.in_force(db, self._paths.tombstones)


def _behind_in_lean_context(runtime: Runtime) -> list[str]:
    with runtime.readers.snapshot() as db:
        return [project.project_id for project in progress.load(db) if project.is_behind]


def _counts(plan: ErasurePlan) -> dict[str, int]:
    return {"memories": sum(map(len, plan.memories.values())), "passages": len(plan.passages)}

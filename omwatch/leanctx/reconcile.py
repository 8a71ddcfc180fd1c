"""One round of making a project's Lean Context store match the archive."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.leanctx import facts, leftovers, offer, plan, progress
from omwatch.leanctx.command import Export, LeanContext
from omwatch.leanctx.facts import Fact
from omwatch.leanctx.plan import FactRow, FactStage, Plan, Sent
from omwatch.leanctx.progress import StoreState, SyncProgress
from omwatch.model.audience import Level
from omwatch.notes.snapshot import NotesSnapshot
from omwatch.repositories import identify
from omwatch.store import projects
from omwatch.store.pool import ReaderPool, Write

_TRIM_BATCH = 8


class Round:
    def __init__(
        self,
        lean: LeanContext,
        readers: ReaderPool,
        write: Write,
        before: SyncProgress,
        levels: Mapping[str, Level],
        snapshot: NotesSnapshot,
    ) -> None:
        self._levels, self._snapshot = levels, snapshot
        self._lean, self._readers, self._write = lean, readers, write
        self._before, self._id, self._store = before, before.project_id, before.store
        with readers.snapshot() as db:
            self._root = projects.root_of(db, self._id) or Path()
            self._sent = progress.sent(db, self._id)
            self._is_in_place = identify.is_in_place(projects.record_of(db), self._root, self._id)

    def run(self, is_urgent: Callable[[], bool], on_current: Callable[[], None]) -> StoreState | None:
        """Returns the project's state, or None if there is more to trim.

        `on_current` is called once lookups would see the right facts. Trimming stops when `is_urgent()`.
        """
        before = self._before
        if not self._is_in_place:
            self._set_state(before.state if before.state.paused else StoreState.PARKED)
            return StoreState.PARKED
        if before.state is StoreState.EMPTIED:
            raise progress.pause_error(before.state, self._root)
        cap = self._lean.cap(self._root)
        # Export comes first also because it migrates a store whose project gained a git remote.
        found = self._lean.export(self._root)
        rows = found.rows
        if self._has_left_its_store(found):
            self._record({})  # or the facts that the new store lacks would pass for evicted
        elif not rows and not before.rescan and self._had_rows():
            raise self._pause(StoreState.EMPTIED)
        self._note_store(found.store or self._store)
        todo = self._plan(cap, rows)
        if objection := self._objection_to_removing(rows):
            room = max(0, facts.ceiling(cap) - len(rows))
            self._add([fact for fact in todo.add if fact.key not in self._sent][:room], rows, cap)
            if todo.remove or before.state.paused:
                raise objection
            todo = replace(todo, add=[], trim=[])
        present = {key for key, sent in self._sent.items() if sent.stage is FactStage.PRESENT}
        keeping = present - {*todo.remove, *todo.trim}
        rows = self._remove(todo.remove, rows)
        rows = self._add(todo.add, rows, cap)
        on_current()
        self._lean.version()  # for status, which must not wait for a program
        trim = [] if is_urgent() else todo.trim[:_TRIM_BATCH]
        self._remove(trim, rows)
        done = len(trim) == len(todo.trim) and keeping <= self._sent.keys()
        self._finish(before.wanted_revision if done else before.revision, todo)
        return StoreState.SYNCED if done else None

    def _objection_to_removing(self, rows: Sequence[FactRow]) -> OmwatchError | None:
        if self._before.state is StoreState.UNSAFE:
            return progress.pause_error(StoreState.UNSAFE, self._root)
        for group in plan.twins(rows):
            if any(not row.is_ours or row.fact.key not in self._sent for row in group):
                one, other = (row.fact for row in group[:2])
                return OmwatchError(
                    "lean_ctx",
                    f"omwatch cannot remove its stale facts in {self._root}: Lean Context would also merge "
                    f"{one.key!r} and {other.key!r} in {one.category!r}, which have the same words.",
                    "Reword or remove one of the two.",
                )
        return None

    def _had_rows(self) -> bool:
        return self._before.other_rows > 0 or any(
            sent.stage is FactStage.PRESENT for sent in self._sent.values()
        )

    def _plan(self, cap: int, rows: Sequence[FactRow]) -> Plan:
        seen = plan.observe(self._sent, rows)
        with self._readers.snapshot() as db:
            keys = [row.fact.key for row in rows if row.is_ours]
            wanted = facts.budget(cap, 0) + sum(sent.stage is FactStage.EVICTED for sent in seen.values())
            candidates, removable = offer.to(db, self._before, keys, wanted, self._snapshot, self._levels)
        todo = plan.decide(cap, rows, seen, candidates, removable, self._before.rescan)
        # The records are corrected before anything is changed, so that what a rescan found survives a crash.
        if self._before.rescan:
            seen = {key: sent for key, sent in seen.items() if sent.stage is FactStage.PRESENT}
        held = {row.fact.key for row in rows if row.is_ours}
        seen |= {fact.key: Sent(fact.digest, FactStage.PRESENT) for fact in candidates if fact.key in held}
        self._record(seen | {key: Sent("", FactStage.PRESENT) for key in todo.remove})
        if self._before.rescan:
            self._write(progress.finish_rescan, self._id, todo.other_rows)
        return todo

    def _remove(self, keys: Sequence[str], rows: Sequence[FactRow]) -> Sequence[FactRow]:
        """Remove facts, one call each. The first removal is verified alone, in case this version does harm."""
        for batch in filter(None, (keys[:1], keys[1:])):
            # A twin of ours may go with the batch. That is our doing too, so the next round brings it back.
            at_risk = [*batch, *(row.fact.key for group in plan.twins(rows) for row in group)]
            intents = {
                key: Sent(self._sent[key].digest, FactStage.REMOVING) for key in at_risk if key in self._sent
            }
            self._record(self._sent | intents)
            for key in batch:
                self._lean.remove(self._root, facts.category_for(key) or "", key)
            earlier, rows = rows, self._export()
            if _harmed(earlier, rows):
                raise self._pause(StoreState.UNSAFE)
            if any(key in self._sent for key in batch):
                raise _ineffective("remove")  # a recall by the agent at the same moment can undo it
        return rows

    def _add(self, new: Sequence[Fact], rows: Sequence[FactRow], cap: int) -> Sequence[FactRow]:
        if not new:
            return rows
        if len(rows) + len(new) > facts.ceiling(cap):
            raise OmwatchError(
                "lean_ctx", "The store filled up while room was being made.", "It will be retried."
            )
        self._record(self._sent | {fact.key: Sent(fact.digest, FactStage.IMPORTING) for fact in new})
        self._lean.add(self._root, new)
        rows = self._export()
        if not all(fact.key in self._sent for fact in new):
            raise _ineffective("import")
        return rows

    def _export(self) -> Sequence[FactRow]:
        store, rows = self._lean.export(self._root)
        self._note_store(store or self._store)
        self._record(plan.observe(self._sent, rows))
        return rows

    def _record(self, sent: dict[str, Sent]) -> None:
        changed = {key: fact for key, fact in sent.items() if self._sent.get(key) != fact}
        gone = self._sent.keys() - sent.keys()
        if changed or gone:
            self._write(progress.save_sent, self._id, changed, gone)
        self._sent = sent

    def _set_state(self, state: StoreState) -> None:
        if state is not self._before.state:
            self._write(progress.set_state, self._id, state)

    def _finish(self, revision: int, todo: Plan) -> None:
        before, counts = self._before, (revision, todo.other_rows, todo.budget)
        stored = (before.revision, before.other_rows, before.budget)
        if before.state is not StoreState.SYNCED or counts != stored:
            self._write(progress.finish_round, self._id, *counts)

    def _note_store(self, store: str | None) -> None:
        if store != self._store:
            self._write(progress.set_store, self._id, store)
            self._store = store

    def _has_left_its_store(self, found: Export) -> bool:
        """Whether the project moved to another store, as when its remote changes.

        The old store must be intact, since a corrupt one exports nothing too.
        """
        if self._store is None or found.store == self._store:
            return False
        return bool(found.rows) or leftovers.is_intact(self._store)

    def _pause(self, state: StoreState) -> OmwatchError:
        self._set_state(state)
        return progress.pause_error(state, self._root)


def _harmed(before: Sequence[FactRow], after: Sequence[FactRow]) -> bool:
    """Whether somebody else's row vanished or decayed. One that was superseded is still there."""
    confidence: dict[tuple[str, str], float] = {}
    for row in after:
        name = (row.fact.category, row.fact.key)
        confidence[name] = max(row.fact.confidence, confidence.get(name, 0))
    if sum(not row.is_ours for row in after) > sum(not row.is_ours for row in before):
        return False  # somebody saved a fact meanwhile, and that runs the decay pass too
    others = [row.fact for row in before if row.live and not row.is_ours]
    return any(confidence.get((fact.category, fact.key), -1) < fact.confidence for fact in others)


def _ineffective(verb: str) -> OmwatchError:
    cause = f"`lean-ctx knowledge {verb}` reported success, but the store did not change."
    return OmwatchError("lean_ctx", cause, "It will be retried.")

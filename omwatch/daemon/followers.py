"""The data that is derived from the archive, and when each part is told of a change.

In the transaction, with SQL alone: the search index and hint trials.
After the commit: signals and the audit log (`Activity`), Lean Context, and new vectors.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Sequence

from omwatch.context import outcomes
from omwatch.daemon.activity import ActivityMonitor, TimedAction
from omwatch.daemon.catalog import Catalog
from omwatch.daemon.read_queue import Priority, ReadJob
from omwatch.ingest.reading import ReadResult
from omwatch.leanctx import progress
from omwatch.leanctx.reconciler import Reconciler
from omwatch.paths import Paths
from omwatch.privacy import conversations, erasure, exclusion, expiry, tombstones
from omwatch.privacy.tombstones import Tombstone
from omwatch.repositories import grouping
from omwatch.repositories.project import home
from omwatch.search import index
from omwatch.search.semantic.embedder import Embedder
from omwatch.store import database, metadata, projects, residue, schema
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan, erase
from omwatch.store.ledgers import SessionKey
from omwatch.system.policy import Policy

# How long Lean Context may lag when nobody is waiting for it, so that a burst makes one import.
_LIVE_DELAY, _BACKFILL_DELAY = 0.2, 5.0
_GROUPING_APPLIED = "grouping_applied"


def prepare(db: Database) -> None:
    """Bring an archive that has just been opened up to this version."""
    if schema.is_from_before_repositories(db):
        projects.record_of(db).note_home(home(), upgraded_at=time.time())
    schema.migrate(db)
    projects.look_at_all(db)
    with database.transaction(db):
        index.prepare(db)


def apply_tombstones(db: Database, paths: Paths) -> ErasurePlan | None:
    """Erase what is covered by tombstones that are new in their file. None if the file has not changed.

    This is the only way that anything is erased, so it also finishes a forget that a crash or a full disk cut
    short, and cleans an archive that was restored from an older backup.
    """
    if tombstones.is_mirrored(db, paths.tombstones):
        return None
    with database.transaction(db):
        return _erase(db, tombstones.mirror(db, paths.tombstones), paths, are_new=True)


def apply_grouping(db: Database, paths: Paths) -> tuple[ErasurePlan, set[str]]:
    """Carry tombstones and Lean Context's facts to projects that have joined or left a repository.

    Returns what that erased, and the projects that now read something else.
    """
    known = projects.record_of(db)
    position, applied = known.position, metadata.get(db, _GROUPING_APPLIED)
    if position == applied:
        return ErasurePlan(), set()
    changed = known.regrouped_since(applied)
    readers = {reader for id in changed for reader in grouping.readers(known, id)}
    tied = {id for id in readers if len(grouping.reach(known, id)) > 1}
    with database.transaction(db):
        stones = tombstones.of_projects(db, {reader for id in tied for reader in grouping.reach(known, id)})
        plan = _erase(db, stones, paths) if stones else ErasurePlan()
        metadata.put(db, _GROUPING_APPLIED, position)
        for project_id in readers & projects.roots(db).keys():
            progress.start_tracking(db, project_id)
        return plan, progress.touch_each(db, [id for id in readers if progress.has_facts_in_reach(db, id)])


def _erase(db: Database, stones: Collection[Tombstone], paths: Paths, are_new: bool = False) -> ErasurePlan:
    with residue.giving_space_back(db):
        plan = erasure.plan_for(db, stones, paths.state)
        erase(db, plan, for_new_tombstones=are_new)
    return plan


def apply_policy(db: Database, policy: Policy) -> bool:
    """Erase the passages that it does not keep. Returns whether there were any."""
    exclusion.look_at_places(db, policy.exclude)
    with database.transaction(db), residue.giving_space_back(db):
        expiry.follow(db, policy)
        if (erased := conversations.discard_unwanted(db, policy)) and not policy.keeps_passages:
            index.start_afresh(db)
    return erased


class Followers:
    """Belongs to the writer's thread, and only hands things on to the owners of the rest."""

    def __init__(
        self,
        catalog: Catalog,
        activity: ActivityMonitor,
        reconciler: Reconciler,
        embedder: Embedder,
        wake_cleanup: Callable[[], None],
    ) -> None:
        self._catalog, self._activity, self._reconciler, self._embedder = (
            catalog,
            activity,
            reconciler,
            embedder,
        )
        self._wake_cleanup = wake_cleanup
        self._uncommitted: list[TimedAction] = []
        self._unindexed: set[SessionKey] = set()

    def see(self, db: Database, result: ReadResult, live: bool) -> None:
        """Take the admitted entries of a step."""
        admitted, result.entries = result.entries, []
        session = result.ledger and result.ledger.session
        if result.ledger and result.ledger.progress:
            self._catalog.note_progress(result.ledger)
        if session and (result.passages or live):
            self._unindexed.add(session)
        if admitted and session and result.ledger and result.ledger.has_records:
            outcomes.follow(db, session.id, admitted)
            if live:
                new = (entry for entry in admitted if entry.offset + len(entry.line) > result.read_before)
                self._uncommitted += self._activity.actions_in(session, new)

    def after_round(self, db: Database) -> None:
        """Once a round, since FTS5 writes a segment each time."""
        index.add_new(db, self._unindexed)
        self._unindexed.clear()

    def rolled_back(self) -> None:
        self._uncommitted.clear()

    def committed(self, jobs: Sequence[ReadJob]) -> None:
        """Before anybody who waits for these jobs hears of it."""
        done, self._uncommitted = self._uncommitted, []
        self._activity.add(done)
        for job in jobs:
            result = job.result
            self._catalog.note_commit(job)
            if result.archived or result.passages:
                self._embedder.wake()
            if result.erased:
                self._wake_cleanup()
            if result.changed and job.steps is None and result.ledger and result.ledger.project_id:
                delay = _BACKFILL_DELAY if job.priority is Priority.BACKFILL else _LIVE_DELAY
                self._reconciler.note_change(result.ledger.project_id, delay)

    def sealed(self) -> None:
        self._wake_cleanup()

    def regrouped(self, project_ids: Iterable[str]) -> None:
        for project_id in project_ids:
            self._reconciler.ask(project_id, _BACKFILL_DELAY)

    def erased(self, plan: ErasurePlan) -> None:
        self._catalog.clear_flush_cache()
        self._activity.forget(plan.session_ids)
        for project_id in plan.memories:
            self._reconciler.note_change(project_id, _LIVE_DELAY)
        self._wake_cleanup()

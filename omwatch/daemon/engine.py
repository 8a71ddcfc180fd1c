"""The face of all that needs the lock. It wires the parts together, and each part owns its own state.

The daemon runs an engine for its whole life; a command with no daemon to ask runs one for a moment.
"""

from __future__ import annotations

import contextlib
import gc
import logging
import os
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

from omwatch.client import RESTART
from omwatch.daemon import discovery, maintenance, tagging
from omwatch.daemon.activity import ActivityMonitor
from omwatch.daemon.barrier import TIMEOUT_SECONDS, Barrier, CaughtUp, FlushOutcome
from omwatch.daemon.catalog import Backlog, Catalog
from omwatch.daemon.cleanup import Cleanup
from omwatch.daemon.discovery import ScanResult
from omwatch.daemon.followers import Followers
from omwatch.daemon.idle import IdleMonitor
from omwatch.daemon.live_config import LiveConfig
from omwatch.daemon.protection import Protection
from omwatch.daemon.read_queue import ReadQueue
from omwatch.daemon.scheduler import Scheduler
from omwatch.daemon.writer import Writer
from omwatch.errors import OmwatchError
from omwatch.leanctx import offer, progress
from omwatch.leanctx.command import LeanContext
from omwatch.leanctx.reconciler import Reconciler
from omwatch.model.audience import Level
from omwatch.model.entry import Header
from omwatch.notes import core_marker, snapshot
from omwatch.paths import Paths
from omwatch.privacy import exclusion, expiry
from omwatch.privacy.tombstones import Tombstone
from omwatch.search import duplicates, tokenize
from omwatch.search.semantic.embedder import Embedder
from omwatch.sources.source import Stamp
from omwatch.store import database, ledgers, residue
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan
from omwatch.store.pool import ReaderPool
from omwatch.store.witness import Condition
from omwatch.system import manifest
from omwatch.system.config import Config
from omwatch.system.policy import Policy
from omwatch.system.threads import Threads

if TYPE_CHECKING:
    from omwatch.daemon.watcher import Watcher

log = logging.getLogger(__name__)

T = TypeVar("T")
P = ParamSpec("P")

STALL_SECONDS = 30.0

_RESUME_DELAY = 0.2
_SHOWN = 5
_SURVEYED = 2000  # up to this many ledgers, status stats them all instead of trusting the watcher


@dataclass(frozen=True)
class Health:
    problems: list[OmwatchError]
    can_write: bool
    cleanup_obstacle: OmwatchError | None
    safety_copy_obstacle: OmwatchError | None
    events_error: str | None
    lean_ctx_failures: dict[str, OmwatchError]
    lean_ctx_version: str | None


class Engine:
    def __init__(self, paths: Paths, loaded: Config, threads: Threads, *, in_command: bool) -> None:
        self._paths, self._threads, self._in_command = paths, threads, in_command
        self._settings = LiveConfig(paths, loaded, self._apply_config)
        self._readers = ReaderPool(partial(database.open_for_reading, paths.archive))
        self._read_queue = ReadQueue()
        self._catalog = Catalog(self._read_queue)
        self._parts = manifest.parts(paths)
        self._writer = Writer(paths, self._read_queue, lambda: Policy.of(self.config, self._parts), threads)
        self._scheduler = Scheduler(
            paths, lambda: self._settings.current, self._catalog, self._read_queue, self._writer
        )
        self._barrier = Barrier(
            self._settings, self._scheduler, self._catalog, self._read_queue, self._writer
        )
        self._activity = ActivityMonitor(paths, lambda: self._settings.current.hints)
        self._protection = Protection(paths, self._readers, self._writer, self._store)
        self._cleanup = Cleanup(self._readers, self._writer, self._activity, self._protection, self._policy)
        self._embedder = Embedder(paths, self._readers)
        lean = LeanContext(lambda: self._settings.current.lean_ctx)
        self._reconciler = Reconciler(lean, self._readers, self._writer.write, paths, self._store, threads)
        self._rest = IdleMonitor(self._drop_caches)
        self._watcher: Watcher | None = None
        self._resuming = threading.RLock()
        self._inodes: dict[str, int] = {}
        """The inodes of the archive and the lock. Empty until the archive has opened."""

    def __enter__(self) -> Self:
        gc.set_threshold(50_000)  # reading makes many short-lived objects and almost no cycles
        following = Followers(
            self._catalog, self._activity, self._reconciler, self._embedder, self._cleanup.wake
        )
        self._writer.start(following, self._in_command)
        self._reconciler.start()
        self._resume()
        self._settings.reload()
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.close()
        if self._watcher:
            self._watcher.close()
        self._cleanup.close()
        self._embedder.close()
        self._reconciler.close()
        self._readers.close()  # first, so that the writer's connection is the last and folds the WAL in
        self._writer.close()
        self._activity.write_log()

    def watch(self) -> None:
        """Start watching the ledgers and running background jobs."""
        from omwatch.daemon.watcher import Watcher  # commands have no use for watchdog

        watcher = Watcher(self._paths, self._scheduler, self._catalog, self._rest, self._tick)
        watcher.start(self._threads)
        self._watcher = watcher
        self._threads.keep("vectors", partial(self._embedder.follow, self._writer.write))
        self._threads.keep("cleanup", self._cleanup.run)

    # Parts that guard their own state

    @property
    def config(self) -> Config:
        """The current content of the config file."""
        return self._settings.reload()

    @property
    def readers(self) -> ReaderPool:
        return self._readers

    @property
    def activity(self) -> ActivityMonitor:
        return self._activity

    @property
    def embedder(self) -> Embedder:
        return self._embedder

    @property
    def lean_context(self) -> Reconciler:
        return self._reconciler

    # Reading

    def flush(
        self,
        path: str,
        timeout: float,
        leaf_id: str | None = None,
        sent_at_bytes: int | None = None,
        stand_in: Header | None = None,
    ) -> FlushOutcome:
        """Archive all that is in the ledger now. `leaf_id` is '' for the root."""
        outcome = self._barrier.flush(path, timeout, leaf_id, sent_at_bytes, stand_in)
        self._activity.write_log()
        return outcome

    def read(self, files: Sequence[str] = (), rescan: bool = False, include_off: bool = False) -> CaughtUp:
        """Read `files`, or every ledger that changed, and wait until that is done."""
        self.check_in_place()
        self._take_up_changes()
        return self._barrier.read(files, rescan, include_off)

    def read_for(self, seconds: float) -> None:
        """Read every ledger that changed, and wait for that no longer than `seconds`."""
        deadline = time.monotonic() + seconds
        self.check_in_place()
        self._take_up_changes()
        self._barrier.read_until(deadline)

    # Changing

    def write(self, change: Callable[Concatenate[Database, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._writer.write(change, *args, **kwargs)

    def forget(self, stones: Collection[Tombstone]) -> ErasurePlan:
        return self._writer.forget(stones)

    def finish_erasing(self) -> bool:
        """Whether what was forgotten is now in none of omwatch's files. If not, the daemon goes on trying."""
        with contextlib.suppress(OmwatchError):  # it shows in `health`
            self._cleanup.expire()
        self._barrier.wait_for_index()
        return self._cleanup.finish(TIMEOUT_SECONDS)

    def protect(self) -> None:
        """Check the archive and refresh the safety copy, if either is due."""
        self._cleanup.protect()

    def condition(self, timeout: float) -> Condition:
        """If the archive may have been changed from outside, wait this long for it to be checked."""
        deadline = time.monotonic() + timeout
        if self._writer.condition() == "unchecked":
            self._cleanup.wake()
        while (
            self._writer.condition() == "unchecked"
            and time.monotonic() < deadline
            and not self._writer.failure
        ):
            time.sleep(0.01)
        return self._writer.condition()

    def apply_rules(self) -> None:
        """Wait until any edit of the tombstones or of the config has erased what it should."""
        self._settings.reload()
        if self._writer.rules_changed() and not self._writer.failure:
            self._writer.apply_rules()

    def prepare_for_reading(self) -> None:
        """For a command that only reads: wait for what it needs, and leave the rest to the daemon."""
        self._writer.apply_rules()
        with self._readers.snapshot() as db:
            is_whole, is_owed = (
                not maintenance.has_work(db),
                residue.in_files(db) or residue.logged_sessions(db),
            )
        if is_owed:
            self.finish_erasing()
        elif not is_whole:
            self._barrier.wait_for_index()

    def set_level(self, memory_id: str, level: Level) -> set[str]:
        """Returns the projects that have the memory."""
        return self.write(tagging.tag_memory, self._paths.levels, memory_id, level)

    def set_passage_level(self, passage_id: str, exchange: int, level: Level) -> None:
        self.write(tagging.tag_passage, self._paths.levels, passage_id, exchange, level)

    def follow_notes(self) -> list[str]:
        """Have Lean Context follow what the notes now close and replace. Returns the projects that are behind."""
        notes = snapshot.read(self._store())
        core_marker.refresh(self._paths, self._store())
        with self._readers.snapshot() as db:
            is_behind = offer.is_behind(db, notes)
        if is_behind:
            self._writer.write(offer.follow, notes)
        with self._readers.snapshot() as db:
            behind = [
                sync_progress.project_id for sync_progress in progress.load(db) if sync_progress.pending
            ]
        for project_id in behind if is_behind else ():
            self._reconciler.ask(project_id, _RESUME_DELAY * len(behind))
        return behind

    # How it is going

    @property
    def watching(self) -> str | None:
        """How changes are noticed. None outside the daemon."""
        return self._watcher.method if self._watcher else None

    def is_behind(self) -> bool:
        """Whether any ledger is known to be waiting."""
        return self._catalog.is_behind()

    @property
    def sees_every_append(self) -> bool:
        return bool(self._watcher and self._watcher.sees_every_append)

    def is_up_to_date(self) -> bool:
        """Whether file events vouch that nothing is unread, which saves a stat of every ledger."""
        return bool(self._watcher and self._watcher.has_passed_on_all) and not self.is_behind()

    def progress(self) -> Backlog:
        return self._catalog.backlog()

    def look_around(self, thorough: bool = True) -> tuple[dict[str, Stamp | None], ScanResult]:
        """What is known of the ledgers that were looked at, and how they differ from that."""
        if not thorough or self._catalog.count() > _SURVEYED:
            found = self._catalog.glance()
            return self._catalog.known(found.changed), found
        known = self._catalog.known()
        return known, discovery.survey(self._scheduler.find_roots(), known, known)

    def health(self) -> Health:
        self._settings.reload()
        watcher, failure = self._watcher, self._writer.failure
        problems = [self._displacement(), self._settings.error, *self._threads.problems()]
        problems += [failure.error if failure else None, watcher.error if watcher else None, self._stall()]
        problems += [failure.error for failure in self._read_queue.failures().values()][:_SHOWN]
        return Health(
            problems=[error for error in problems if error],
            can_write=failure is None,
            cleanup_obstacle=self._cleanup.obstacle,
            safety_copy_obstacle=self._protection.obstacle,
            events_error=watcher.events_error if watcher else None,
            lean_ctx_failures={id: failure.error for id, failure in self._reconciler.failures().items()},
            lean_ctx_version=self._reconciler.version,
        )

    @property
    def check_seconds(self) -> float:
        """How often to look at what raises no event. It is longer at rest."""
        return self._rest.check_seconds

    def check_in_place(self) -> None:
        if error := self._displacement():
            raise error

    def _displacement(self) -> OmwatchError | None:
        """If the archive or the lock is no longer the file that is open, writes would go nowhere."""
        for path, inode in self._inodes.items():
            try:
                in_place = os.stat(path).st_ino == inode
            except OSError as error:
                in_place = not isinstance(error, FileNotFoundError)
            if not in_place:
                cause = f"{path} was moved or deleted while omwatch was running, so omwatch stops."
                return OmwatchError("displaced", cause, "Run `omwatch start`.")
        return None

    def _stall(self) -> OmwatchError | None:
        busy = (self._writer.busy_since, self._watcher.busy_since if self._watcher else None)
        since = min(filter(None, busy), default=None)
        if since is None or (stuck := time.monotonic() - since) <= STALL_SECONDS:
            return None
        return OmwatchError("stalled", f"Archiving has been stalled for {stuck:.0f} s.", RESTART)

    # Keeping up with files that others change

    def _policy(self) -> Policy:
        """`install` restarts the daemon when it changes which agents are read."""
        return Policy.of(self._settings.current, self._parts)

    def _store(self) -> Path:
        return self._paths.store(self._settings.current.store)

    def _tick(self) -> Config:
        """The daemon's periodic work, every few seconds on the watcher's thread."""
        self._take_up_changes()
        return self._settings.current

    def _take_up_changes(self) -> None:
        self._resume()
        if self._writer.rules_changed():
            self._writer.wake()
        self._activity.write_log()
        self._settings.reload()

    def _drop_caches(self) -> None:
        self._readers.close()
        tokenize.empty_lexicon()
        duplicates.drop_caches()
        with contextlib.suppress(OmwatchError):  # a writer that has failed has no cache, and is in `status`
            self.write(Database.release_memory)

    def _resume(self) -> None:
        """Pick up what earlier runs stored. Does nothing until the archive opens, nor after the first time."""
        if self._writer.failure:
            self._readers.close()  # a process shares one -shm mapping, which stays read-only while any is open
            return
        with self._resuming:
            if self._inodes:
                return
            with self._readers.snapshot() as db:
                self._scheduler.resume(db, self._policy())
                for sync_progress in progress.load(db):
                    if sync_progress.revision < sync_progress.wanted_revision or sync_progress.state.paused:
                        self._reconciler.ask(sync_progress.project_id, _RESUME_DELAY)
            self._inodes = {str(path): path.stat().st_ino for path in (self._paths.archive, self._paths.lock)}
            self._apply_config()

    def _apply_config(self) -> None:
        self._scheduler.find_roots()
        self._writer.wake()
        self._cleanup.wake()
        policy = self._policy()
        with self._resuming:
            if self._inodes:
                with self._readers.snapshot() as db:
                    is_longer = expiry.is_lengthened(db, policy)  # and the writer has yet to note that
                    self._catalog.mark_unread(
                        ledgers.stamps(db, policy) if is_longer else ledgers.wanted_again(db, policy)
                    )
                    for line in exclusion.advice(db, policy.exclude, self._paths.state):
                        log.warning("%s", line)

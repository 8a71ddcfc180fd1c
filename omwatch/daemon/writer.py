"""The one thread that writes to the archive. It serves short calls between turns of reading ledgers.

Other threads reach it through the read queue and `write`, and read its state through properties.
"""

from __future__ import annotations

import contextlib
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import apsw

from omwatch.daemon import followers, maintenance
from omwatch.daemon.followers import Followers
from omwatch.daemon.read_queue import STOPPING, Priority, ReadJob, ReadQueue
from omwatch.daemon.sealing import Sealer
from omwatch.daemon.transaction import Turns
from omwatch.errors import OmwatchError
from omwatch.ingest.resume import Ingest
from omwatch.paths import Paths
from omwatch.privacy import levels, tombstones
from omwatch.privacy.tombstones import DamagedTombstones, Tombstone
from omwatch.repositories import registry
from omwatch.search import index
from omwatch.sources import loader
from omwatch.sources.source import Stamp
from omwatch.store import database, residue, witness
from omwatch.store.checkpoints import Checkpoints
from omwatch.store.database import Database, UnusableArchive
from omwatch.store.erase import ErasurePlan
from omwatch.store.witness import Condition, Witness
from omwatch.system.backoff import Failure
from omwatch.system.policy import Policy
from omwatch.system.threads import Threads

log = logging.getLogger(__name__)

T = TypeVar("T")
P = ParamSpec("P")

_LONGEST_BACKOFF = 5.0
_BUG_BACKOFF = 600.0  # for a ledger that fails for another reason than its file
_DRAIN_SECONDS = 2.0
_REST_SECONDS = 1.0
_HOLD_SECONDS = 0.005
_READER_TIMEOUT_MS = 100
_PROGRESS_STEPS = 10_000


class _Open(NamedTuple):
    db: Database
    ingest: Ingest
    checkpoints: Checkpoints
    sealer: Sealer


class _PolicyChanged(Exception):
    """Rolls back a turn, which may have read what was written after the user excluded it."""


class Writer:
    def __init__(
        self, paths: Paths, read_queue: ReadQueue, policy: Callable[[], Policy], threads: Threads
    ) -> None:
        self._paths, self._read_queue, self._policy, self._threads = paths, read_queue, policy, threads
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._calls: deque[tuple[Callable[[_Open], Any], Future[Any]]] = deque()
        self._stop_at: float | None = None
        self._opened, self._indexed = threading.Event(), threading.Event()
        # The rest is changed by the writer's thread alone.
        self._open: _Open | None = None
        self._failure: Failure | None = None
        self._busy_since: float | None = None
        self._gives_way = False
        self._policy_applied = Policy()
        self._applied: Stamp | None = None
        """The tombstone file, as it was when it was last applied."""
        self._grouping_applied: str | None = None
        self._levels_healed: Stamp | None = None

    @property
    def failure(self) -> Failure | None:
        """Set while the archive itself cannot be written."""
        return self._failure

    @property
    def busy_since(self) -> float | None:
        """When the step in hand began."""
        return self._busy_since

    def start(self, following: Followers, in_command: bool) -> None:
        """Open the archive. Trouble that may pass, such as a full disk, is retried and shows in `failure`."""
        self._followers = following
        self._turns = Turns(self._read_queue, following, self._interrupted, in_command)
        self._thread = self._threads.keep("writer", self._run)
        self._opened.wait()
        if (failure := self._failure) and isinstance(failure.error, UnusableArchive):
            self.close()
            raise failure.error

    def close(self) -> None:
        with self._lock:
            self._stop_at = time.monotonic() + _DRAIN_SECONDS
        self._wake.set()
        self._thread.join(_DRAIN_SECONDS + 3)

    def submit(self, jobs: Sequence[ReadJob]) -> list[ReadJob]:
        taken = [self._read_queue.add(job) for job in jobs]
        self.wake()
        return taken

    def wake(self) -> None:
        self._wake.set()

    def tombstones_changed(self) -> bool:
        return loader.stamp_of(str(self._paths.tombstones)) != self._applied

    def rules_changed(self) -> bool:
        """Whether the tombstones, the repositories or the policy are not as they were last applied."""
        if self._levels_stamp() != self._levels_healed:
            return True
        return self.tombstones_changed() or self._grouping_changed() or self._policy_applied != self._policy()

    def _grouping_changed(self) -> bool:
        with contextlib.suppress(OSError):  # applying it then fails, and says why
            return registry.read(self._paths.state).position != self._grouping_applied
        return True

    def wait_for_index(self, timeout: float) -> bool:
        """Whether the index has no work left. That is done when no ledger is waiting."""
        return self._indexed.wait(timeout)

    def write(self, change: Callable[Concatenate[Database, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `change` in a transaction on the writer's thread, and wait for the commit."""

        def transact(opened: _Open) -> T:
            with database.transaction(opened.db):
                result = change(opened.db, *args, **kwargs)
            self._note_index(opened.db)
            return result

        return self._call(transact)

    def apply_rules(self) -> None:
        self._call(lambda opened: self._apply_rules(opened.db))

    def forget(self, stones: Collection[Tombstone]) -> ErasurePlan:
        """Add tombstones to their file, and apply them with any that were added there by hand."""

        def erase(opened: _Open) -> ErasurePlan:
            tombstones.add(self._paths.tombstones, [*sorted(tombstones.stored(opened.db)), *stones])
            return self._apply_tombstones(opened.db)

        return self._call(erase)

    def vacuum(self, gives_way: bool) -> bool:
        """Run VACUUM. With `gives_way`, a flush or a job interrupts it, and the result is False."""

        def rewrite(opened: _Open) -> bool:
            self._gives_way = gives_way
            try:
                residue.vacuum(opened.db, self._paths.archive)
            except apsw.InterruptError:
                return False
            finally:
                self._gives_way = False
            return True

        return self._call(rewrite)

    def clear_files(self, erasures: int) -> bool:
        """Empty the WAL, if that is all that still holds forgotten text. Returns whether none is left.

        `erasures` is how many of them have reached the copies.
        """

        def clear(opened: _Open) -> bool:
            db = opened.db
            if residue.in_files(db) != erasures or residue.needs_vacuum(db) or index.may_hold_erased(db):
                return False
            if emptied := opened.checkpoints.empty_wal(_READER_TIMEOUT_MS):
                with database.transaction(db):
                    residue.clear_in_files(db)
            return emptied

        return self._call(clear)

    def condition(self) -> Condition:
        opened = self._open
        return opened.sealer.condition if opened else witness.read(self._paths.state, Witness).condition

    def note_condition(self, condition: Condition) -> None:
        self._call(lambda opened: opened.sealer.note_condition(condition))

    def is_rolled_back(self) -> bool:
        return self._call(lambda opened: witness.is_rolled_back(opened.db, self._paths.state))

    def seal(self) -> None:
        self._call(lambda opened: opened.sealer.seal())

    def _call(self, work: Callable[[_Open], T]) -> T:
        future: Future[T] = Future()
        with self._lock:
            if self._stop_at is not None:
                raise STOPPING
            self._calls.append((work, future))
        self._wake.set()
        return future.result()

    def _run(self) -> None:
        try:
            self._attempt(lambda _: None)
            self._opened.set()
            while self._stop_at is None:
                self._step()
            while (
                self._read_queue.urgency() is Priority.FLUSH
                and not self._failure
                and time.monotonic() < self._stop_at
            ):
                self._attempt(self._turn)
            if self._open:
                self._attempt(lambda opened: opened.sealer.seal())
        except BaseException as error:
            self._fail(OmwatchError("thread_died", f"The writer thread died ({type(error).__name__})."))
            raise
        finally:
            self._opened.set()
            self._busy_since = None
            while self._calls:
                self._calls.popleft()[1].set_exception(self._failure.error if self._failure else STOPPING)
        self._disconnect()
        self._read_queue.close()

    def _step(self) -> None:
        self._wake.clear()
        while self._calls:
            self._serve(*self._calls.popleft())
        if (pause := self._seconds_to_next_turn()) <= 0:
            self._attempt(self._turn)
            return
        is_idle = self._read_queue.urgency() is None and self._indexed.is_set()
        if is_idle and self._open and not self._open.checkpoints.rest():
            pause = min(pause, _REST_SECONDS)
        if is_idle and self._open:
            if (until_seal := self._open.sealer.seconds_to_seal()) <= 0:
                self._attempt(lambda opened: opened.sealer.seal())
                self._followers.sealed()
                return
            pause = min(pause, until_seal)
        self._busy_since = None
        if self._stop_at is None:
            self._wake.wait(None if pause == math.inf else pause)

    def _seconds_to_next_turn(self) -> float:
        next_retry = self._read_queue.retry_due()
        if self._failure:
            return self._failure.retry_at - time.monotonic()
        wal_is_long = self._open is not None and self._open.checkpoints.tend()
        urgency = self._read_queue.urgency()
        if wal_is_long and urgency not in (Priority.FLUSH, Priority.LIVE):
            return _HOLD_SECONDS
        is_idle = urgency is None and self._indexed.is_set() and not self.rules_changed()
        return next_retry if is_idle else 0

    def _attempt(self, work: Callable[[_Open], None]) -> None:
        """Do work that needs the archive, and keep `failure` true to how it went."""
        self._busy_since = time.monotonic()
        try:
            work(self._open or self._connect())
        except Exception as error:
            self._fail(error)
        else:
            if self._failure:
                log.info("The archive can be written again")
            self._failure = None

    def _serve(self, work: Callable[[_Open], Any], future: Future[Any]) -> None:
        if self._failure and self._failure.retry_at < math.inf:
            self._attempt(self._turn)  # whoever asks may just have fixed it
        if self._failure:
            future.set_exception(self._failure.error)
            return
        self._busy_since = time.monotonic()
        try:
            future.set_result(work(self._open or self._connect()))
        except Exception as error:
            future.set_exception(self._fail(error) if database.is_own_fault(error) else error)
        finally:
            if not future.done():
                future.set_exception(OmwatchError("thread_died", "The writer thread died.", "Try again."))

    def _turn(self, opened: _Open) -> None:
        db, ingest, *_ = opened
        self._apply_rules(db)
        try:
            with database.transaction(db):
                self._turns.take(db, ingest)
                if self._policy() != self._policy_applied:
                    raise _PolicyChanged
        except _PolicyChanged:
            self._roll_back()
            return
        except Exception as error:
            if database.is_own_fault(error) or not (worked := self._read_queue.worked()):
                raise
            self._roll_back()
            if culprit := self._turns.blame(worked):
                self._set_aside(culprit.request.path, error)
            return
        self._note_index(db)
        self._followers.committed(self._read_queue.worked())
        self._read_queue.commit()

    def _levels_stamp(self) -> Stamp | None:
        return loader.stamp_of(str(self._paths.levels))

    def _heal_levels(self) -> None:
        with contextlib.suppress(OSError):  # `status` reports what stays wrong
            levels.heal(self._paths.levels)
        self._levels_healed = self._levels_stamp()

    def _apply_rules(self, db: Database) -> None:
        if self._levels_stamp() != self._levels_healed:
            self._heal_levels()
        if self.tombstones_changed():
            self._apply_tombstones(db)
        if self._policy_applied != self._policy():
            self._apply_policy(db)
        if self._grouping_changed():
            self._apply_grouping(db)

    def _apply_grouping(self, db: Database) -> None:
        known = registry.read(self._paths.state)
        if known.has_lost_lines or self._grouping_applied is None:
            with contextlib.suppress(OSError):
                known.heal()
        position = known.position
        plan, regrouped = followers.apply_grouping(db, self._paths)
        self._grouping_applied = position
        self._followers.regrouped(regrouped)
        if plan.session_ids:
            self._note_index(db)
            self._read_queue.restart_all()
            self._followers.erased(plan)

    def _apply_tombstones(self, db: Database) -> ErasurePlan:
        stamp = loader.stamp_of(str(self._paths.tombstones))
        plan = followers.apply_tombstones(db, self._paths)
        self._applied = stamp
        self._note_index(db)
        if plan:
            self._read_queue.restart_all()
            self._followers.erased(plan)
        return plan or ErasurePlan()

    def _apply_policy(self, db: Database) -> None:
        policy = self._policy()
        self._read_queue.restart_all()
        if followers.apply_policy(db, policy):
            self._note_index(db)
            self._followers.erased(ErasurePlan())
        self._policy_applied = policy

    def _note_index(self, db: Database) -> None:
        if maintenance.has_work(db):
            self._indexed.clear()
        else:
            self._indexed.set()

    def _connect(self) -> _Open:
        is_new = not self._paths.archive.exists()
        db = database.open_for_writing(self._paths.archive)
        ingest = Ingest(db, self._paths.state, lambda: self._policy_applied)
        last_stamp = witness.read(self._paths.state, Witness).stamp
        checkpoints = Checkpoints(db, self._paths.archive, self._threads, last_stamp)
        self._open = _Open(db, ingest, checkpoints, Sealer(db, self._paths, checkpoints))
        db.set_progress_handler(self._on_progress, _PROGRESS_STEPS)
        followers.prepare(db)
        if is_new:
            self._open.sealer.note_condition("sound")
        if witness.is_rolled_back(db, self._paths.state):
            self._open.sealer.note_rolled_back()
        self._heal_levels()
        self._apply_policy(db)
        self._apply_tombstones(db)
        self._apply_grouping(db)
        return self._open

    def _roll_back(self) -> None:
        self._read_queue.roll_back()
        self._followers.rolled_back()
        if self._open:
            self._open.ingest.discard_cache()

    def _disconnect(self) -> None:
        self._roll_back()
        self._read_queue.restart_all()
        opened, self._open = self._open, None
        if opened:
            opened.checkpoints.wait()
            opened.db.close(force=True)

    def _fail(self, error: Exception) -> OmwatchError:
        explained = database.explain(error, self._paths.archive)
        previous, failure = self._failure, Failure.after(self._failure, explained, _LONGEST_BACKOFF)
        unusable = isinstance(explained, UnusableArchive)
        if explained.code == "archive_corrupt" and self._open:
            self._open.sealer.note_condition("corrupt")
        lasting = unusable and not isinstance(explained, DamagedTombstones)
        self._failure = replace(failure, retry_at=math.inf) if lasting else failure
        raised_by_start = unusable and not self._opened.is_set()
        if failure.is_news(previous) and not raised_by_start:
            log.error("%s", explained)
        self._disconnect()
        return explained

    def _set_aside(self, path: str, error: Exception) -> None:
        explained = database.explain(error, self._paths.archive)
        reason = (
            error.strerror if isinstance(error, OSError) and error.strerror else explained.cause.rstrip(".")
        )
        unreadable = OmwatchError("unreadable", f"Cannot read {path}: {reason}.", explained.fix)
        self._read_queue.set_aside(
            path, unreadable, _LONGEST_BACKOFF if isinstance(error, OSError) else _BUG_BACKOFF
        )

    def _interrupted(self) -> bool:
        self._busy_since = time.monotonic()
        return bool(self._calls) or self._stop_at is not None

    def _on_progress(self) -> bool:
        """SQLite calls this during a long statement, which is no stall. True ends the statement."""
        interrupted = self._interrupted()
        return self._gives_way and (interrupted or self._read_queue.urgency() is Priority.FLUSH)

"""The one thread that writes to the archive. It serves short calls between turns of reading ledgers."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from omwatch.archive import database
from omwatch.archive.checkpoints import Checkpoints
from omwatch.archive.database import Database, Unusable
from omwatch.backoff import Failure
from omwatch.engine import upkeep
from omwatch.engine.agenda import Agenda, Priority, ReadJob
from omwatch.engine.followers import Observer
from omwatch.engine.turn import Turns
from omwatch.errors import OmwatchError
from omwatch.ingest.resume import Ingest
from omwatch.paths import Paths
from omwatch.search import index

log = logging.getLogger(__name__)

T = TypeVar("T")

_LONGEST_BACKOFF = 5.0
_DRAIN_SECONDS = 2.0
_REST_SECONDS = 1.0
_HOLD_SECONDS = 0.005
_PROGRESS_STEPS = 200_000

STOPPING = OmwatchError("stopping", "omwatch is stopping.", "The rest is read when it next runs.")


class _Open(NamedTuple):
    db: Database
    ingest: Ingest
    checkpoints: Checkpoints


class Writer:
    def __init__(
        self,
        paths: Paths,
        exclusions: Callable[[], tuple[str, ...]],
        observer: Observer,
        on_commit: Callable[[ReadJob], None],
    ) -> None:
        """`on_commit` hears of each job that got further, before anybody who waits for that job."""
        self._paths, self._exclusions, self._on_commit = paths, exclusions, on_commit
        self.changed = threading.Condition()
        self.agenda = Agenda()
        self.failure: Failure | None = None
        """Set while the archive itself cannot be written."""
        self.busy_since: float | None = None
        """When the step in hand began."""
        self.indexing = False
        """Whether the search index has a backlog, which is worked off when no ledger is waiting."""
        self._calls: deque[tuple[Callable[[Database], Any], Future[Any]]] = deque()
        self._turns = Turns(self.agenda, self.changed, observer, self._interrupted)
        self._open: _Open | None = None
        self._opened = threading.Event()
        self._stop_at: float | None = None
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)

    def start(self) -> None:
        """Open the archive. Trouble that may pass, such as a full disk, is retried and shows in `failure`."""
        self._thread.start()
        self._opened.wait()
        if self.failure and isinstance(self.failure.error, Unusable):
            self.close()
            raise self.failure.error

    def close(self) -> None:
        with self.changed:
            self._stop_at = time.monotonic() + _DRAIN_SECONDS
            self.changed.notify_all()
        self._thread.join(_DRAIN_SECONDS + 3)

    def submit(self, jobs: Sequence[ReadJob]) -> list[ReadJob]:
        with self.changed:
            self.changed.notify_all()
            return [self.agenda.add(job) for job in jobs]

    def has_work_on(self, path: str) -> bool:
        """Whether a job to this ledger is waiting, under way, or done but not yet committed."""
        with self.changed:
            return path in self.agenda.jobs or any(job.request.path == path for job in self._turns.worked)

    def wait(self, job: ReadJob, timeout: float) -> bool:
        """Whether the job was committed in time. Raises the error if its ledger cannot be read."""
        with self.changed:
            self.changed.wait_for(lambda: job.done or job.error or self._stopped, timeout)
            if not job.done and (job.error or self._stopped):
                raise job.error or STOPPING
            return job.done

    def write(self, change: Callable[[Database], T], /) -> T:
        def transact(db: Database) -> T:
            with database.transaction(db):
                return change(db)

        return self.call(transact)

    def call(self, work: Callable[[Database], T], /) -> T:
        """Run `work` on the writer's thread between turns, and wait for its result."""
        future: Future[T] = Future()
        with self.changed:
            if self._stop_at is not None:
                raise STOPPING
            self._calls.append((work, future))
            self.changed.notify_all()
        return future.result()

    def _run(self) -> None:
        self._attempt(lambda: None)
        self._opened.set()
        rested = True
        while self._await_work(rested):
            while self._calls:
                self._serve(*self._calls.popleft())
            if self._turn_due():
                self._attempt(self._turn)
            rested = not self._open or self._turn_due() or self._open.checkpoints.rest()
        with self.changed:
            self._disconnect()
            self._stopped = True
            for _, future in self._calls:
                future.set_exception(STOPPING)
            self.changed.notify_all()

    def _await_work(self, rested: bool) -> bool:
        """Returns whether to go on. Unless `rested`, it soon returns even without work, for another try."""
        with self.changed:
            self.busy_since = None
            while self._stop_at is None:
                pause = self.agenda.retry_due()
                holding = self._open is not None and self._open.checkpoints.tend()
                urgent = self.agenda.urgency() in (Priority.FLUSH, Priority.LIVE)
                if self._calls or (self._turn_due() and (urgent or not holding)):
                    return True
                pause = _HOLD_SECONDS if holding else pause
                if self.failure:
                    pause = min(self.failure.retry_at - time.monotonic(), _LONGEST_BACKOFF)
                if not rested:
                    self.changed.wait(min(pause or _REST_SECONDS, _REST_SECONDS))
                    return True
                self.changed.wait(pause)
            flushing = self.agenda.urgency() == Priority.FLUSH and not self.failure
            return flushing and time.monotonic() < self._stop_at

    def _turn_due(self) -> bool:
        with self.changed:
            if self.failure:
                return self.failure.retry_at <= time.monotonic()
            return self.indexing or self.agenda.urgency() is not None

    def _attempt(self, work: Callable[[], None]) -> None:
        """Do work that needs the archive, and keep `failure` true to how it went."""
        self.busy_since = time.monotonic()
        previous = self.failure
        try:
            self._connect()
            work()
        except Exception as error:
            self._fail(error)
        else:
            self.failure = None
            if previous:
                log.info("The archive can be written again")

    def _fail(self, error: Exception) -> OmwatchError:
        explained = database.explain(error, self._paths.archive)
        previous, self.failure = self.failure, Failure.after(self.failure, explained, _LONGEST_BACKOFF)
        if unusable := isinstance(explained, Unusable):
            self.failure = replace(self.failure, retry_at=math.inf)
        raised_by_start = unusable and not self._opened.is_set()
        if self.failure.is_news(previous) and not raised_by_start:
            log.error("%s", explained)
        with self.changed:
            self._disconnect()
        return explained

    def _connect(self) -> _Open:
        if self._open is None:
            db = database.open_for_writing(self._paths.archive)
            ingest = Ingest(db, self._paths.state, self._exclusions)
            self._open = _Open(db, ingest, Checkpoints(db, self._paths.archive))
            db.set_progress_handler(self._still_working, _PROGRESS_STEPS)
            upkeep.prepare(db, self._paths)
            self.indexing = index.has_backlog(db)
        return self._open

    def _still_working(self) -> bool:
        """SQLite calls this during a long statement, such as the VACUUM after a forget, which is no stall."""
        self.busy_since = time.monotonic()
        return False

    def _disconnect(self) -> None:
        for queue in self.agenda.jobs.values():
            queue[0].restart()
        if self._open:
            self._open.checkpoints.wait()
            self._open.db.close()
        self._open = None

    def _serve(self, work: Callable[[Database], Any], future: Future[Any]) -> None:
        if self.failure:
            future.set_exception(self.failure.error)
            return
        self.busy_since = time.monotonic()
        try:
            db = self._connect().db
            result = work(db)
            self.indexing = index.has_backlog(db)
            future.set_result(result)
        except Exception as error:
            future.set_exception(self._fail(error) if database.is_own_fault(error) else error)

    def _turn(self) -> None:
        db, ingest, _ = self._connect()
        worked = self._turns.worked
        try:
            with database.transaction(db):
                self._turns.take(db, ingest)
                indexing = index.has_backlog(db)
        except Exception as error:
            culprit = worked[-1].request.path if worked and not database.is_own_fault(error) else None
            self._turns.undo()
            ingest.discard_cache()
            if culprit is None:
                raise
            self._set_aside(culprit, error)
            return
        for job in worked:
            self._on_commit(job)
            job.archived += job.result.archived
            job.result.archived = 0
        with self.changed:
            self.indexing = indexing
            for job in worked:
                job.done = job.steps is None
                if job.done and job.request.path in self.agenda.failures:
                    del self.agenda.failures[job.request.path]
                    log.info("%s can be read again", job.request.path)
            worked.clear()
            self.changed.notify_all()

    def _interrupted(self) -> bool:
        self._still_working()
        return bool(self._calls) or self._stop_at is not None

    def _set_aside(self, path: str, error: Exception) -> None:
        explained = database.explain(error, self._paths.archive)
        reason = (
            error.strerror if isinstance(error, OSError) and error.strerror else explained.cause.rstrip(".")
        )
        unreadable = OmwatchError("unreadable", f"Cannot read {path}: {reason}.", explained.fix)
        with self.changed:
            previous = self.agenda.failures.get(path)
            failure = Failure.after(
                previous, unreadable, _LONGEST_BACKOFF if isinstance(error, OSError) else 600
            )
            self.agenda.set_aside(path, failure)
            self.changed.notify_all()
        if failure.is_news(previous):
            log.warning("%s", unreadable)

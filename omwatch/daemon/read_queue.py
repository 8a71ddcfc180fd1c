"""The order in which ledgers are read: flushes, then live appends, then backfill from the newest.

One ledger's jobs run one after another, and the most urgent of them sets its place. Any thread may add a job or
wait for one. Only the writer takes them, and it ends each turn with `commit` or `roll_back`.
"""

from __future__ import annotations

import heapq
import itertools
import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum

from omwatch.errors import OmwatchError
from omwatch.ingest.reading import ReadRequest, ReadResult, Steps
from omwatch.system.backoff import Failure

log = logging.getLogger(__name__)

STOPPING = OmwatchError("stopping", "omwatch is stopping.", "The rest is read when it next runs.")
AS_HISTORY = ReadRequest("", may_skim=True)
"""How a ledger is read when nobody has named it."""


class Priority(IntEnum):
    FLUSH = 0
    LIVE = 1
    BACKFILL = 2


@dataclass(eq=False, slots=True)
class ReadJob:
    request: ReadRequest
    priority: Priority
    mtime_ns: int = 0
    result: ReadResult = field(default_factory=ReadResult)
    archived: int = 0
    """Committed so far, while `result` counts those of the open transaction."""
    steps: Steps | None = None
    done: bool = False
    error: OmwatchError | None = None

    def restart(self) -> None:
        """Abandon the work in hand. What was committed is not repeated."""
        if self.steps is not None:
            self.steps.close()
        self.steps, self.result.archived, self.result.passages = None, 0, 0


class ReadQueue:
    def __init__(self) -> None:
        self._lock = threading.Condition()
        """Waiters on this lock are woken when a job is committed or fails."""
        self._jobs: dict[str, list[ReadJob]] = {}
        self._worked: list[ReadJob] = []
        """The jobs that the open transaction has taken further."""
        self._failures: dict[str, Failure] = {}
        self._heap: list[tuple[int, int, str]] = []
        self._places: dict[str, tuple[int, int, str]] = {}
        self._turns = itertools.count()
        self._closed = False

    def add(self, job: ReadJob) -> ReadJob:
        """Returns the job that will do the work, which may be an equal one that is already waiting."""
        path = job.request.path
        with self._lock:
            queue = self._queue_of(path)
            if queue and (last := queue[-1]).steps is None and last.request == job.request:
                last.priority, last.error = min(last.priority, job.priority), None
                job = last
            else:
                queue.append(job)
            place = self._places.get(path)
            if place is None or job.priority < place[0]:
                self._requeue(path)
        return job

    def add_backfill(self, path: str, mtime_ns: int) -> None:
        """For a ledger that nobody waits for. It only gets a place: thousands of jobs would take megabytes."""
        with self._lock:
            if self.is_waiting(path):
                self.add(_backfill_job(path, mtime_ns))
            else:
                self._place(Priority.BACKFILL, -mtime_ns, path)

    def wait(self, job: ReadJob, timeout: float) -> bool:
        """Whether the job was committed in time. Raises the error if its ledger cannot be read."""
        with self._lock:
            self._lock.wait_for(lambda: job.done or job.error or self._closed, timeout)
            if not job.done and (job.error or self._closed):
                raise job.error or STOPPING
            return job.done

    def is_waiting(self, path: str) -> bool:
        with self._lock:
            return path in self._jobs or path in self._places

    def has_work_on(self, path: str) -> bool:
        """Whether a job for this ledger is waiting, under way, or done but not yet committed."""
        with self._lock:
            return self.is_waiting(path) or any(job.request.path == path for job in self._worked)

    def failures(self) -> dict[str, Failure]:
        """The ledgers that cannot be read, which are tried again with back-off."""
        with self._lock:
            return dict(self._failures)

    def urgency(self) -> Priority | None:
        """The priority of the ledger that `take` would give."""
        with self._lock:
            while self._heap and self._places.get(self._heap[0][2]) is not self._heap[0]:
                heapq.heappop(self._heap)
            return Priority(self._heap[0][0]) if self._heap else None

    def take(self, begin: Callable[[ReadJob], Steps]) -> tuple[Priority, ReadJob, Steps] | None:
        """The next job. Its ledger has no place until it is put back or finished."""
        with self._lock:
            if (priority := self.urgency()) is None:
                return None
            path = heapq.heappop(self._heap)[2]
            job = self._queue_of(path)[0]
            del self._places[path]
            job.steps = job.steps or begin(job)
            self._worked.append(job)
            return priority, job, job.steps

    def put_back(self, job: ReadJob) -> None:
        with self._lock:
            self._requeue(job.request.path)

    def finish(self, job: ReadJob) -> None:
        with self._lock:
            job.steps = None
            self._jobs[job.request.path].remove(job)
            self._requeue(job.request.path)

    def worked(self) -> list[ReadJob]:
        with self._lock:
            return list(dict.fromkeys(self._worked))

    def commit(self) -> None:
        with self._lock:
            for job in self._worked:
                job.archived, job.result.archived = job.archived + job.result.archived, 0
                job.result.passages, job.result.erased = 0, False
                job.done = job.steps is None
                if job.done and job.request.path in self._failures:
                    del self._failures[job.request.path]
                    log.info("%s can be read again", job.request.path)
            self._worked.clear()
            self._lock.notify_all()

    def roll_back(self) -> None:
        with self._lock:
            for job in reversed(self._worked):
                if job not in (queue := self._queue_of(job.request.path)):
                    queue.insert(0, job)
                self._requeue(job.request.path)
                job.restart()
            self._worked.clear()

    def restart_all(self) -> None:
        """Abandon the passes in hand, whose connection or whose admission no longer holds."""
        with self._lock:
            for queue in self._jobs.values():
                queue[0].restart()

    def set_aside(self, path: str, error: OmwatchError, longest_backoff: float) -> None:
        with self._lock:
            previous = self._failures.get(path)
            failure = self._failures[path] = Failure.after(previous, error, longest_backoff)
            self._places.pop(path, None)
            for job in self._jobs[path]:
                job.error = error
            self._lock.notify_all()
        if failure.is_news(previous):
            log.warning("%s", error)

    def retry_due(self) -> float:
        """Requeue the failed ledgers whose time has come. Returns the seconds until the next one's."""
        now, pause = time.monotonic(), math.inf
        with self._lock:
            for path, failure in self._failures.items():
                if path in self._jobs and path not in self._places:
                    if failure.retry_at <= now:
                        self._requeue(path)
                    else:
                        pause = min(pause, failure.retry_at - now)
        return pause

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._lock.notify_all()

    def _queue_of(self, path: str) -> list[ReadJob]:
        """A ledger that has only a place gets its job now."""
        if path not in self._jobs:
            place = self._places.get(path)
            self._jobs[path] = [_backfill_job(path, -place[1])] if place else []
        return self._jobs[path]

    def _requeue(self, path: str) -> None:
        """Put a ledger behind the others of its priority; in backfill, where its age puts it."""
        if not (queue := self._jobs.get(path)):
            self._jobs.pop(path, None)
            self._places.pop(path, None)
            return
        priority = min(job.priority for job in queue)
        order = -queue[0].mtime_ns if priority is Priority.BACKFILL else next(self._turns)
        self._place(priority, order, path)

    def _place(self, priority: Priority, order: int, path: str) -> None:
        self._places[path] = (priority, order, path)
        heapq.heappush(self._heap, self._places[path])


def _backfill_job(path: str, mtime_ns: int) -> ReadJob:
    return ReadJob(replace(AS_HISTORY, path=path), Priority.BACKFILL, mtime_ns)

"""The order in which ledgers are read: flushes, then live appends, then backfill from the newest.

One ledger's jobs run one after another, and the most urgent of them sets its place. Not thread-safe.
"""

from __future__ import annotations

import heapq
import itertools
import time
from dataclasses import dataclass, field
from enum import IntEnum

from omwatch.backoff import Failure
from omwatch.errors import OmwatchError
from omwatch.ingest.reading import ReadRequest, ReadResult, Steps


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
        self.steps, self.result.archived = None, 0


class Agenda:
    def __init__(self) -> None:
        self.jobs: dict[str, list[ReadJob]] = {}
        self.failures: dict[str, Failure] = {}
        self._heap: list[tuple[int, int, str]] = []
        self._places: dict[str, tuple[int, int, str]] = {}
        self._turns = itertools.count()

    def add(self, job: ReadJob) -> ReadJob:
        """Returns the job that will do the work, which may be an equal one that is already waiting."""
        path = job.request.path
        queue = self.jobs.setdefault(path, [])
        if queue and (last := queue[-1]).steps is None and last.request == job.request:
            last.priority, last.error = min(last.priority, job.priority), None
            job = last
        else:
            queue.append(job)
        place = self._places.get(path)
        if place is None or job.priority < place[0]:
            self.requeue(path)
        return job

    def requeue(self, path: str) -> None:
        """Put a ledger behind the others of its priority; in backfill, where its age puts it."""
        if not (queue := self.jobs.get(path)):
            self.jobs.pop(path, None)
            self._places.pop(path, None)
            return
        priority = min(job.priority for job in queue)
        order = -queue[0].mtime_ns if priority is Priority.BACKFILL else next(self._turns)
        self._places[path] = (priority, order, path)
        heapq.heappush(self._heap, self._places[path])

    def urgency(self) -> int | None:
        """The priority of the ledger that `take` would give."""
        while self._heap and self._places.get(self._heap[0][2]) is not self._heap[0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def take(self) -> tuple[Priority, ReadJob] | None:
        """The next job. Its ledger has no place until it is requeued."""
        if self.urgency() is None:
            return None
        priority, _, path = heapq.heappop(self._heap)
        del self._places[path]
        return Priority(priority), self.jobs[path][0]

    def finish(self, job: ReadJob) -> None:
        self.jobs[job.request.path].remove(job)
        self.requeue(job.request.path)

    def reopen(self, job: ReadJob) -> None:
        """Undo `finish`, because the transaction was rolled back."""
        self.jobs.setdefault(job.request.path, []).insert(0, job)
        self.requeue(job.request.path)

    def set_aside(self, path: str, failure: Failure) -> None:
        self.failures[path] = failure
        self._places.pop(path, None)
        for job in self.jobs[path]:
            job.error = failure.error

    def retry_due(self) -> float | None:
        """Requeue the failed ledgers whose time has come. Returns the seconds until the next one's."""
        now, pauses = time.monotonic(), []
        for path, failure in self.failures.items():
            if path in self.jobs and path not in self._places:
                if failure.retry_at <= now:
                    self.requeue(path)
                else:
                    pauses.append(failure.retry_at - now)
        return min(pauses, default=None)

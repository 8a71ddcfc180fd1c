"""The order in which ledgers are read: flushes, then live appends, then backfill from the newest.

One ledger's visits run one after another, and the most urgent of them sets its place. Not thread-safe.
"""

from __future__ import annotations

import heapq
import itertools
import time
from dataclasses import dataclass, field
from enum import IntEnum

from omwatch.archive.reading import Look, Outcome, Steps
from omwatch.backoff import Failure
from omwatch.errors import OmwatchError


class Priority(IntEnum):
    FLUSH = 0
    LIVE = 1
    BACKFILL = 2


@dataclass(eq=False, slots=True)
class Visit:
    look: Look
    priority: Priority
    mtime_ns: int = 0
    outcome: Outcome = field(default_factory=Outcome)
    archived: int = 0
    """Committed so far, while `outcome` counts those of the open transaction."""
    steps: Steps | None = None
    done: bool = False
    error: OmwatchError | None = None

    def restart(self) -> None:
        """Abandon the work in hand. What was committed is not repeated."""
        if self.steps is not None:
            self.steps.close()
        self.steps, self.outcome.archived = None, 0


class Agenda:
    def __init__(self) -> None:
        self.visits: dict[str, list[Visit]] = {}
        self.failures: dict[str, Failure] = {}
        self._heap: list[tuple[int, int, str]] = []
        self._places: dict[str, tuple[int, int, str]] = {}
        self._turns = itertools.count()

    def add(self, visit: Visit) -> Visit:
        """Returns the visit that will do the work, which may be an equal one that is already waiting."""
        path = visit.look.path
        queue = self.visits.setdefault(path, [])
        if queue and (last := queue[-1]).steps is None and last.look == visit.look:
            last.priority, last.error = min(last.priority, visit.priority), None
            visit = last
        else:
            queue.append(visit)
        place = self._places.get(path)
        if place is None or visit.priority < place[0]:
            self.requeue(path)
        return visit

    def requeue(self, path: str) -> None:
        """Put a ledger behind the others of its priority; in backfill, where its age puts it."""
        if not (queue := self.visits.get(path)):
            self.visits.pop(path, None)
            self._places.pop(path, None)
            return
        priority = min(visit.priority for visit in queue)
        order = -queue[0].mtime_ns if priority is Priority.BACKFILL else next(self._turns)
        self._places[path] = (priority, order, path)
        heapq.heappush(self._heap, self._places[path])

    def urgency(self) -> int | None:
        """The priority of the ledger that `take` would give."""
        while self._heap and self._places.get(self._heap[0][2]) is not self._heap[0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def take(self) -> tuple[Priority, Visit] | None:
        """The next visit. Its ledger has no place until it is requeued."""
        if self.urgency() is None:
            return None
        priority, _, path = heapq.heappop(self._heap)
        del self._places[path]
        return Priority(priority), self.visits[path][0]

    def finish(self, visit: Visit) -> None:
        self.visits[visit.look.path].remove(visit)
        self.requeue(visit.look.path)

    def reopen(self, visit: Visit) -> None:
        """Undo `finish`, because the transaction was rolled back."""
        self.visits.setdefault(visit.look.path, []).insert(0, visit)
        self.requeue(visit.look.path)

    def set_aside(self, path: str, failure: Failure) -> None:
        self.failures[path] = failure
        self._places.pop(path, None)
        for visit in self.visits[path]:
            visit.error = failure.error

    def retry_due(self) -> float | None:
        """Requeue the failed ledgers whose time has come. Returns the seconds until the next one's."""
        now, pauses = time.monotonic(), []
        for path, failure in self.failures.items():
            if path in self.visits and path not in self._places:
                if failure.retry_at <= now:
                    self.requeue(path)
                else:
                    pauses.append(failure.retry_at - now)
        return min(pauses, default=None)

"""One transaction's worth of reading ledgers, or of work on the index.

A backfill turn has rounds of many large steps, because those are much cheaper, but it ends at the next step once
something more urgent is waiting. Each round ends by indexing what it read, which a flush would have to wait for, so
while Pi is in use rounds and steps are short. They are longest in a command, which no flush can reach.

Ids are hashes, so each commit rewrites much of every index by id. Backfill turns therefore grow longer as the backfill
goes on: the newest sessions are searchable at once, and a long history takes few commits.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence

from omwatch.daemon import maintenance
from omwatch.daemon.followers import Followers
from omwatch.daemon.read_queue import Priority, ReadJob, ReadQueue
from omwatch.ingest.reading import Steps
from omwatch.ingest.resume import Ingest
from omwatch.store import residue
from omwatch.store.database import Database

_LONG_SECONDS = 0.3
_SHORT_SECONDS = 0.01
_COMMAND_SECONDS = 1.5
_TURN_SHARE = 0.5  # of the CPU time that the backfill has taken so far
_MAX_TURN_SECONDS, _MAX_TURN_SECONDS_IN_USE = 30.0, 1.0  # a longer turn takes longer to commit
_MAX_TURN_LEDGERS = 1000  # each is held in memory until the commit
_LONG_STRIDE, _COMMAND_STRIDE = 4, 8
_IN_USE_SECONDS = 30


class Turns:
    """Belongs to the writer's thread. `interrupted` is asked after each step."""

    def __init__(
        self, read_queue: ReadQueue, followers: Followers, interrupted: Callable[[], bool], in_command: bool
    ) -> None:
        self._read_queue, self._followers, self._interrupted = read_queue, followers, interrupted
        self._long_seconds = _COMMAND_SECONDS if in_command else _LONG_SECONDS
        self._long_stride = _COMMAND_STRIDE if in_command else _LONG_STRIDE
        self._began = self._in_use_until = 0.0
        self._backfill_seconds = 0.0
        self._reading: ReadJob | None = None
        self._has_waiter = False
        """Whether the turn has read anything but backfill."""
        self._single_turns_left = 0
        """How many more turns take only one ledger each."""

    def take(self, db: Database, ingest: Ingest) -> None:
        self._began, self._reading, self._has_waiter = time.monotonic(), None, False
        if self._read_queue.urgency() is None and self._work_on_indexes(db):
            return
        began = time.thread_time()  # so that a busy machine does not get more commits
        longest = _MAX_TURN_SECONDS_IN_USE if self._began < self._in_use_until else _MAX_TURN_SECONDS
        commit_at = began + min(_TURN_SHARE * self._backfill_seconds, longest)
        self._take_round(db, ingest)
        while time.thread_time() < commit_at and self._has_only_backfill():
            self._began = time.monotonic()
            self._take_round(db, ingest)
        is_done = self._read_queue.urgency() is None
        self._backfill_seconds = 0 if is_done else self._backfill_seconds + time.thread_time() - began
        self._single_turns_left = max(0, self._single_turns_left - 1)

    def _take_round(self, db: Database, ingest: Ingest) -> None:
        while self._read_next(db, ingest) and not self._single_turns_left:
            pass
        self._followers.after_round(db)

    def _has_only_backfill(self) -> bool:
        is_full = len(self._read_queue.worked()) >= _MAX_TURN_LEDGERS
        is_needed = self._single_turns_left or self._has_waiter or is_full or self._interrupted()
        return not is_needed and self._read_queue.urgency() is Priority.BACKFILL

    def _work_on_indexes(self, db: Database) -> bool:
        """Returns whether that has used up the turn."""
        with residue.giving_space_back(db):
            while self._read_queue.urgency() is None and maintenance.run_step(db):
                if self._is_over(Priority.BACKFILL):
                    return True
        return False

    def blame(self, worked: Sequence[ReadJob]) -> ReadJob | None:
        """After a turn has failed: the job at fault. If any of several could be, the next turns tell them apart."""
        self._backfill_seconds = 0  # or each bad ledger would undo a long turn
        if self._reading or len(worked) == 1:
            return self._reading or worked[0]
        self._single_turns_left = len(worked)
        return None

    def _read_next(self, db: Database, ingest: Ingest) -> bool:
        """Returns whether the turn has room for another."""
        if (taken := self._read_queue.take(lambda job: self._steps(db, ingest, job))) is None:
            return False
        priority, job, steps = taken
        if priority is not Priority.BACKFILL:
            self._in_use_until, self._has_waiter = self._began + _IN_USE_SECONDS, True
        ingest.stride = 1 if self._began < self._in_use_until else self._long_stride
        self._reading = job
        paused = any(self._is_over(priority) for _ in steps)
        self._reading = None
        if paused:
            self._read_queue.put_back(job)
            return False
        self._read_queue.finish(job)
        return priority is Priority.BACKFILL and not self._is_over(priority)

    def _steps(self, db: Database, ingest: Ingest, job: ReadJob) -> Steps:
        result, live = job.result, job.priority is not Priority.BACKFILL
        with contextlib.closing(ingest.steps(job.request, result)) as reading:
            for _ in reading:
                self._followers.see(db, result, live)
                yield
        self._followers.see(db, result, live)

    def _is_over(self, priority: Priority) -> bool:
        waiting = self._read_queue.urgency()
        if self._interrupted() or (waiting is not None and waiting < priority):
            return True
        now = time.monotonic()
        contested = now < self._in_use_until if priority is Priority.BACKFILL else waiting == priority
        return now - self._began > (_SHORT_SECONDS if contested else self._long_seconds)

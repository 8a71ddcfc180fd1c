"""One transaction's worth of reading ledgers.

A backfill turn runs long, because large transactions are much cheaper, but it ends at the next step once something
more urgent is waiting. Committing takes about as long as the turn did, so while Pi is in use all turns are short.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable

from omwatch.archive.database import Database
from omwatch.engine.agenda import Agenda, Priority, ReadJob
from omwatch.engine.followers import Observer
from omwatch.ingest.reading import Steps
from omwatch.ingest.resume import Ingest
from omwatch.search import index

_LONG_SECONDS = 0.3
_SHORT_SECONDS = 0.01
_IN_USE_SECONDS = 30


class Turns:
    """`lock` guards the agenda and `worked`. `interrupted` is asked after each step."""

    def __init__(
        self, agenda: Agenda, lock: threading.Condition, observer: Observer, interrupted: Callable[[], bool]
    ) -> None:
        self._agenda, self._lock, self._observer, self._interrupted = agenda, lock, observer, interrupted
        self._began = self._in_use_until = 0.0
        self.worked: list[ReadJob] = []
        """The jobs that the open transaction has taken further."""

    def take(self, db: Database, ingest: Ingest) -> None:
        self._began = time.monotonic()
        with self._lock:
            idle = self._agenda.urgency() is None
        while idle and index.work_off(db):
            if self._is_over(Priority.BACKFILL):
                return
        while self._visit_next(db, ingest):
            pass
        index.add_new(db)  # once a turn, since FTS5 writes a segment each time

    def undo(self) -> None:
        """Put the agenda back as it was, because the transaction was rolled back."""
        with self._lock:
            for job in reversed(self.worked):
                if job in self._agenda.jobs.get(job.request.path, ()):
                    self._agenda.requeue(job.request.path)
                else:
                    self._agenda.reopen(job)
                job.restart()
            self.worked.clear()

    def _visit_next(self, db: Database, ingest: Ingest) -> bool:
        """Returns whether the turn has room for another."""
        with self._lock:
            if (taken := self._agenda.take()) is None:
                return False
            priority, job = taken
            job.steps = job.steps or self._steps(db, ingest, job)
            self.worked.append(job)
        if priority is not Priority.BACKFILL:
            self._in_use_until = self._began + _IN_USE_SECONDS
        for _ in job.steps:
            if self._is_over(priority):
                with self._lock:
                    self._agenda.requeue(job.request.path)
                return False
        with self._lock:
            job.steps = None
            self._agenda.finish(job)
        return priority is Priority.BACKFILL and not self._is_over(priority)

    def _steps(self, db: Database, ingest: Ingest, job: ReadJob) -> Steps:
        result, live = job.result, job.priority is not Priority.BACKFILL

        def observe() -> None:
            entries, result.entries = result.entries, []
            if entries and result.ledger and result.ledger.session:
                self._observer.see(db, result.ledger.session, entries, live)

        with contextlib.closing(ingest.steps(job.request, result)) as reading:
            for _ in reading:
                observe()
                yield
        observe()
        # A flush promises that its ledger is searchable, even in the middle of a rebuild.
        if live and (session := result.ledger and result.ledger.session):
            index.add_new(db)
            while index.work_off(db, session):
                yield

    def _is_over(self, priority: Priority) -> bool:
        with self._lock:
            waiting = self._agenda.urgency()
        if self._interrupted() or (waiting is not None and waiting < priority):
            return True
        now = time.monotonic()
        contested = now < self._in_use_until if priority is Priority.BACKFILL else waiting == priority
        return now - self._began > (_SHORT_SECONDS if contested else _LONG_SECONDS)

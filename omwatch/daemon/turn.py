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
from omwatch.archive.ingest import Ingest
from omwatch.archive.reading import Steps
from omwatch.daemon.agenda import Agenda, Priority, Visit
from omwatch.daemon.observer import Observer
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
        self.worked: list[Visit] = []
        """The visits that the open transaction has taken further."""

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
            for visit in reversed(self.worked):
                if visit in self._agenda.visits.get(visit.look.path, ()):
                    self._agenda.requeue(visit.look.path)
                else:
                    self._agenda.reopen(visit)
                visit.restart()
            self.worked.clear()

    def _visit_next(self, db: Database, ingest: Ingest) -> bool:
        """Returns whether the turn has room for another."""
        with self._lock:
            if (taken := self._agenda.take()) is None:
                return False
            priority, visit = taken
            visit.steps = visit.steps or self._steps(db, ingest, visit)
            self.worked.append(visit)
        if priority is not Priority.BACKFILL:
            self._in_use_until = self._began + _IN_USE_SECONDS
        for _ in visit.steps:
            if self._is_over(priority):
                with self._lock:
                    self._agenda.requeue(visit.look.path)
                return False
        with self._lock:
            visit.steps = None
            self._agenda.finish(visit)
        return priority is Priority.BACKFILL and not self._is_over(priority)

    def _steps(self, db: Database, ingest: Ingest, visit: Visit) -> Steps:
        outcome, live = visit.outcome, visit.priority is not Priority.BACKFILL

        def observe() -> None:
            entries, outcome.entries = outcome.entries, []
            if entries and outcome.ledger and outcome.ledger.session:
                self._observer.see(db, outcome.ledger.session, entries, live)

        with contextlib.closing(ingest.steps(visit.look, outcome)) as reading:
            for _ in reading:
                observe()
                yield
        observe()
        # A flush promises that its ledger is searchable, even in the middle of a rebuild.
        if live and (session := outcome.ledger and outcome.ledger.session):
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

"""Running reconciliation rounds in the background: a thread for each busy project, and back-off for each."""

from __future__ import annotations

import logging
import math
import threading
import time
from dataclasses import dataclass
from enum import StrEnum

from omwatch.archive import database
from omwatch.archive.access import Readers, Write
from omwatch.backoff import Failure
from omwatch.errors import OmwatchError
from omwatch.knowledge import progress
from omwatch.knowledge.leanctx import LeanContext
from omwatch.knowledge.progress import State
from omwatch.knowledge.reconcile import Round
from omwatch.paths import Paths
from omwatch.retention import levels

log = logging.getLogger(__name__)

_AT_ONCE = 2
_STUCK_SECONDS = 2.0  # a round that has taken this long no longer keeps others waiting
_LOOK_AGAIN_SECONDS = 5.0  # for `lean-ctx` itself, while it is not installed
_LONGEST_BACKOFF = 300.0
_PARKED_SECONDS = 600.0


class SyncState(StrEnum):
    SYNCED = "synced"
    PENDING = "pending"
    FAILED = "failed"
    OFF = "off"


@dataclass
class _Project:
    asked: int = 0
    current: int = 0
    """The last request whose facts lookups can see."""
    finished: int = 0
    """The last request that needs no more trimming."""
    due: float = math.inf
    recheck_at: float = math.inf
    """When to ask again by itself. Unlike `due`, an earlier round does not satisfy it."""
    started: float | None = None
    waiting: int = 0
    parked: bool = False
    failure: Failure | None = None


class Reconciler:
    def __init__(self, lean: LeanContext, readers: Readers, write: Write, paths: Paths) -> None:
        self._lean, self._readers, self._write, self._paths = lean, readers, write, paths
        self._changed = threading.Condition()
        self._projects: dict[str, _Project] = {}
        self._closed = False
        self.installed = lean.config.locate() is not None
        self._thread = threading.Thread(target=self._dispatch, name="knowledge", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._lean.close()
        with self._changed:
            self._changed.wait_for(lambda: all(each.started is None for each in self._projects.values()), 5)

    def ask(self, project_id: str, delay: float = 0.0, now: bool = False) -> None:
        """Have a project reconciled within `delay` seconds, or `now` even if it is backing off."""
        with self._changed:
            project = self._projects.setdefault(project_id, _Project())
            project.asked += 1
            if now:
                project.failure = None
            if project.failure is None:
                project.due = min(project.due, time.monotonic() + delay)
            self._changed.notify_all()

    def recheck(self, project_id: str, delay: float) -> None:
        """Have a project reconciled once `delay` seconds have passed, and not before."""
        with self._changed:
            self._projects.setdefault(project_id, _Project()).recheck_at = time.monotonic() + delay
            self._changed.notify_all()

    def wait(self, project_id: str | None, timeout: float, trimmed: bool = False) -> SyncState:
        """Wait until lookups would see all that was asked for so far; not at all while that is failing."""
        with self._changed:
            project = self._projects.get(project_id or "") or _Project()
            if timeout > 0 and project.parked:
                project.asked += 1  # its folder may be back
            goal = project.asked

            def verdict() -> SyncState:
                reached = (project.finished if trimmed else project.current) >= goal
                if not self.installed or (reached and project.parked):
                    return SyncState.OFF
                if project.failure:
                    return SyncState.FAILED
                return SyncState.SYNCED if reached else SyncState.PENDING

            if timeout > 0 and project.finished < goal and not self.installed:
                self.installed = self._lean.config.locate() is not None
            if timeout > 0 and verdict() is SyncState.PENDING:
                project.due = 0
                project.waiting += not trimmed
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._closed or verdict() is not SyncState.PENDING, timeout)
                project.waiting -= not trimmed
            return verdict()

    def failures(self) -> dict[str, Failure]:
        with self._changed:
            return {
                id: each.failure for id, each in self._projects.items() if each.failure and self.installed
            }

    def _dispatch(self) -> None:
        with self._changed:
            while not self._closed:
                self._changed.wait(self._start_due_rounds())

    def _start_due_rounds(self) -> float | None:
        """Returns how long there is nothing more to start."""
        now = time.monotonic()
        for project in self._projects.values():
            if project.recheck_at <= now:
                project.asked, project.recheck_at = project.asked + 1, math.inf
                project.due = project.due if project.failure else now
        idle = {
            id: each for id, each in self._projects.items() if each.started is None and each.due < math.inf
        }
        if any(each.due <= now for each in idle.values()):
            was, self.installed = self.installed, self._lean.config.locate() is not None
            if was != self.installed:
                self._changed.notify_all()
            if not self.installed:
                return _LOOK_AGAIN_SECONDS
        busy = sum(now - (each.started or -math.inf) < _STUCK_SECONDS for each in self._projects.values())
        pauses = [each.recheck_at - now for each in self._projects.values() if each.recheck_at < math.inf]
        for project_id, project in idle.items():
            if project.due > now:
                pauses.append(project.due - now)
            elif project.waiting or busy < _AT_ONCE:
                busy += 1
                project.started, project.due = now, math.inf
                threading.Thread(target=self._round, args=(project_id, project), daemon=True).start()
            else:
                pauses.append(_STUCK_SECONDS / 4)
        return min(pauses, default=None)

    def _round(self, project_id: str, project: _Project) -> None:
        goal = project.asked

        def on_current() -> None:
            with self._changed:
                project.current, project.parked = goal, False
                self._changed.notify_all()

        def hurried() -> bool:
            return project.waiting > 0 and project.asked > goal

        state: State | None = State.SYNCED
        error = None
        try:
            with self._readers.snapshot() as db:
                known = progress.load(db, project_id)
            if known and known[0].wanted_revision:
                private = levels.read(self._paths.levels)
                state = Round(self._lean, self._readers, self._write, known[0], private).run(
                    hurried, on_current
                )
        except Exception as raised:
            error = database.explain(raised, self._paths.archive)
        with self._changed:
            project.started = None
            if error is None:
                self._succeeded(project, goal, state)
            elif not self._closed:
                self._failed(project, error)
            self._changed.notify_all()

    @staticmethod
    def _succeeded(project: _Project, goal: int, state: State | None) -> None:
        if project.failure:
            log.info("Lean Context works again")
        project.current, project.parked, project.failure = goal, state is State.PARKED, None
        if project.parked:
            project.recheck_at = time.monotonic() + _PARKED_SECONDS
        if state is not None:
            project.finished = goal
        if project.finished == project.asked:
            project.due = math.inf
        elif state is None or project.due == math.inf:
            project.due = 0

    @staticmethod
    def _failed(project: _Project, error: OmwatchError) -> None:
        previous, project.failure = project.failure, Failure.after(project.failure, error, _LONGEST_BACKOFF)
        project.due = project.failure.retry_at
        if project.failure.is_news(previous):
            log.warning("%s", error)

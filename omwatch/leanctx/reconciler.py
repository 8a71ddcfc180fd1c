"""Running reconciliation rounds in the background: a few at once, each on a thread, with back-off for each project.

When round after round times out, the fault is `lean-ctx`'s and no project's. That is then reported once, and
nobody waits for the projects that have not had their turn.
"""

from __future__ import annotations

import heapq
import logging
import math
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.leanctx import progress
from omwatch.leanctx.command import LeanContext
from omwatch.leanctx.hang import HangDetector
from omwatch.leanctx.progress import StoreState
from omwatch.leanctx.reconcile import Round
from omwatch.notes import snapshot
from omwatch.paths import Paths
from omwatch.privacy import levels
from omwatch.repositories import grouping, registry
from omwatch.store import database
from omwatch.store.pool import ReaderPool, Write
from omwatch.system.backoff import Failure
from omwatch.system.threads import Threads

log = logging.getLogger(__name__)

_AT_ONCE = 2
_STUCK_SECONDS = 2.0  # a round that has taken this long no longer keeps others waiting
_MAX_ROUNDS = 4  # stuck ones included
_MAX_ROUNDS_FOR_LOOKUPS = _MAX_ROUNDS + 2
_LOOK_AGAIN_SECONDS = 5.0  # for `lean-ctx` itself, while it is not installed
_LOOK_HOLDS_SECONDS = 0.1
_LONGEST_BACKOFF = 300.0
_PARKED_SECONDS = 600.0
# Scaled by the number of folders, so that a repository with many worktrees takes no larger share of a core.
_SECONDS_PER_FOLDER = 10.0
_CATCH_UP_ATTEMPTS = 3
_CATCH_UP_SECONDS = 3600.0
_DIED = OmwatchError("lean_ctx", "A round with Lean Context was cut short.", "It will be retried.")


class SyncState(StrEnum):
    """The worst comes first."""

    FAILED = "failed"
    PENDING = "pending"
    SYNCED = "synced"
    OFF = "off"


@dataclass
class _Project:
    asked: int = 0
    """Requests are numbered, and this is the latest."""
    current: int = 0
    """The last request whose facts lookups can see."""
    finished: int = 0
    """The last request that needs no more trimming."""
    due: float = math.inf
    recheck_at: float = math.inf
    """When to ask again by itself. Unlike `due`, an earlier round does not satisfy it."""
    started: float | None = None
    waiting: int = 0
    """How many lookups are waiting for it."""
    parked: bool = False
    failure: Failure | None = None

    @property
    def priority(self) -> tuple[bool, int, float]:
        """Lowest first: what a lookup waits for, then what has failed least, so that retries starve nothing."""
        return not self.waiting, self.failure.attempts if self.failure else 0, self.due


class Reconciler:
    def __init__(
        self,
        lean: LeanContext,
        readers: ReaderPool,
        write: Write,
        paths: Paths,
        store: Callable[[], Path],
        threads: Threads,
    ) -> None:
        self._store = store
        self._lean, self._readers, self._write, self._paths = lean, readers, write, paths
        self._changed = threading.Condition()
        self._projects: dict[str, _Project] = {}
        self._closed = False
        self._installed = lean.config.locate() is not None
        self._looked_at = 0.0
        self._threads = threads
        self._hang = HangDetector()

    @property
    def version(self) -> str | None:
        """The version of `lean-ctx` when it last ran."""
        return self._lean.last_version

    def start(self) -> None:
        self._threads.keep("knowledge", self._dispatch)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._lean.close()
        with self._changed:
            self._changed.wait_for(
                lambda: all(project.started is None for project in self._projects.values()), 5
            )

    def ask(self, project_id: str, delay: float = 0.0, now: bool = False) -> None:
        """Have a project reconciled within `delay` seconds, or `now` even if it is backing off."""
        with self._changed:
            project = self._projects.setdefault(project_id, _Project())
            project.asked += 1
            self._looked_at = -math.inf  # `lean-ctx` may have been installed since
            if now:
                project.failure = None
                self._hang.reset()
            if project.failure is None:
                project.due = min(project.due, time.monotonic() + delay)
            self._changed.notify_all()

    def note_change(self, project_id: str, delay: float = 0.0) -> None:
        """Ask for a project, and after a longer delay for the folders that read it. A lookup there ends the delay."""
        readers = grouping.readers(registry.read(self._paths.state), project_id)
        for reader in readers:
            self.ask(reader, delay if reader == project_id else _SECONDS_PER_FOLDER * len(readers))

    def ask_if_new(self, project_id: str) -> None:
        """Call for a folder that is in use. If it is new to a repository, nothing else would ask for its facts."""
        if project_id in self._projects:
            return
        if len(grouping.reach(registry.read(self._paths.state), project_id)) > 1:
            self.ask(project_id)

    def recheck(self, project_id: str, delay: float) -> None:
        """Have a project reconciled once `delay` seconds have passed, and not before."""
        with self._changed:
            self._projects.setdefault(project_id, _Project()).recheck_at = time.monotonic() + delay
            self._changed.notify_all()

    def wait(self, project_id: str | None, timeout: float, trimmed: bool = False) -> SyncState:
        """Wait until lookups would see all that was asked for so far; not at all while that is failing."""
        with self._changed:
            if (project := self._projects.get(project_id or "")) is None:
                return SyncState.SYNCED if self._installed else SyncState.OFF
            if timeout > 0 and project.parked:
                project.asked += 1  # its folder may be back
            goal = project.asked
            if project.finished < goal and not self._installed:
                self._look_for_lean_ctx(at_once=trimmed)
            if timeout > 0 and self._hang.failure and not project.failure and project.finished < goal:
                project.due = -time.monotonic()  # the project in use is the next to be tried
            verdict = partial(self._verdict, project, goal, trimmed)
            if (state := verdict()) is not SyncState.PENDING or timeout <= 0:
                return state
            project.due = 0
            project.waiting += not trimmed
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or verdict() is not SyncState.PENDING, timeout)
            project.waiting -= not trimmed
            return verdict()

    def _verdict(self, project: _Project, goal: int, trimmed: bool) -> SyncState:
        reached = (project.finished if trimmed else project.current) >= goal
        if not self._installed or (reached and project.parked):
            return SyncState.OFF
        if project.failure or (self._hang.failure and not reached):
            return SyncState.FAILED
        return SyncState.SYNCED if reached else SyncState.PENDING

    def _look_for_lean_ctx(self, at_once: bool) -> None:
        """Searching the PATH in vain costs as much as all the rest of a flush, so a burst of them shares one."""
        if at_once or time.monotonic() - self._looked_at > _LOOK_HOLDS_SECONDS:
            self._installed, self._looked_at = self._lean.config.locate() is not None, time.monotonic()

    def catch_up(
        self, project_ids: Collection[str], with_readers: bool = True
    ) -> tuple[SyncState, list[str]]:
        """Reconcile these projects and their readers now, and wait. Returns the worst state, and why any failed."""
        if with_readers:
            known = registry.read(self._paths.state)
            project_ids = {reader for id in project_ids for reader in grouping.readers(known, id)}
        states = dict.fromkeys(project_ids, SyncState.PENDING)
        remaining = set(project_ids)
        for _ in range(_CATCH_UP_ATTEMPTS):  # a lock held by the agent's own lookup is worth another try
            began = time.monotonic()
            for project_id in remaining:
                self.ask(project_id, now=True)
            states |= {
                project_id: self.wait(project_id, _CATCH_UP_SECONDS, trimmed=True) for project_id in remaining
            }
            remaining = {project_id for project_id in remaining if states[project_id] is SyncState.FAILED}
            if time.monotonic() - began >= self._lean.config.timeout_seconds:
                break
        nothing_to_do = SyncState.SYNCED if self._lean.config.locate() else SyncState.OFF
        errors = {str(failure.error) for id, failure in self.failures().items() if id in project_ids}
        return min(states.values(), key=list(SyncState).index, default=nothing_to_do), sorted(errors)

    def failures(self) -> dict[str, Failure]:
        with self._changed:
            found = {
                id: (self._hang.failure if project.finished < project.asked else None) or project.failure
                for id, project in self._projects.items()
            }
            return {id: failure for id, failure in found.items() if failure and self._installed}

    def _dispatch(self) -> None:
        with self._changed:
            while not self._closed:
                self._changed.wait(self._start_due_rounds())

    def _start_due_rounds(self) -> float | None:
        """Returns the seconds until another round may be due, or None if none is planned."""
        now = time.monotonic()
        for project in self._projects.values():
            if project.recheck_at <= now:
                project.asked, project.recheck_at = project.asked + 1, math.inf
                project.due = project.due if project.failure else now
        idle = {
            id: project
            for id, project in self._projects.items()
            if project.started is None and project.due < math.inf
        }
        if any(project.due <= now for project in idle.values()):
            was, self._installed = self._installed, self._lean.config.locate() is not None
            if was != self._installed:
                self._changed.notify_all()
            if not self._installed:
                return _LOOK_AGAIN_SECONDS
        pauses = [
            project.recheck_at - now for project in self._projects.values() if project.recheck_at < math.inf
        ]
        pauses += [project.due - now for project in idle.values() if project.due > now]
        running = [project.started for project in self._projects.values() if project.started is not None]
        due = [id for id, project in idle.items() if project.due <= now]
        for project_id in heapq.nsmallest(_MAX_ROUNDS_FOR_LOOKUPS, due, key=lambda id: idle[id].priority):
            project = idle[project_id]
            if not self._has_room(project, [now - start for start in running]):
                pauses.append(_STUCK_SECONDS / 4)
            elif self._threads.start("Lean Context round", partial(self._round, project_id, project)):
                running.append(now)
                project.started, project.due = now, math.inf
            else:
                pauses.append(_STUCK_SECONDS)
        return min(pauses, default=None)

    def _has_room(self, project: _Project, ages: list[float]) -> bool:
        """`ages` are those of the rounds that are running."""
        if project.waiting:
            return len(ages) < _MAX_ROUNDS_FOR_LOOKUPS
        most = _AT_ONCE if project.failure or self._hang.failure else _MAX_ROUNDS
        return len(ages) < most and sum(age < _STUCK_SECONDS for age in ages) < _AT_ONCE

    def _round(self, project_id: str, project: _Project) -> None:
        with self._changed:
            goal = project.asked

        def on_current() -> None:
            with self._changed:
                project.current, project.parked = goal, False
                self._changed.notify_all()

        def is_urgent() -> bool:
            return project.waiting > 0 and project.asked > goal

        state: StoreState | None = StoreState.SYNCED
        error: OmwatchError | None = _DIED
        began, has_run = time.monotonic(), False
        try:
            with self._readers.snapshot() as db:
                is_first_round = progress.is_first_round(db, project_id)
            if is_first_round:
                self._write(progress.start_tracking, project_id)
            with self._readers.snapshot() as db:
                known = progress.load(db, project_id)
            if known and known[0].wanted_revision:
                private, notes = levels.read(self._paths.levels), snapshot.read(self._store())
                state = Round(self._lean, self._readers, self._write, known[0], private, notes).run(
                    is_urgent, on_current
                )
                has_run = state is not StoreState.PARKED
            error = None
        except Exception as raised:
            error = database.explain(raised, self._paths.archive)
        finally:
            with self._changed:
                project.started = None
                if error is None:
                    self._succeeded(project, goal, state)
                elif not self._closed:
                    self._failed(project, error)
                    self._hang.note_failed_round(project_id, began, self._lean.config.timeout_seconds)
                if has_run:
                    self._recover()
                self._changed.notify_all()

    def _recover(self) -> None:
        if self._hang.failure:
            log.info("`lean-ctx` answers again")
            for project_id in self._hang.timed_out:
                if (project := self._projects[project_id]).failure:
                    project.due = min(project.due, time.monotonic())
        self._hang.reset()

    @staticmethod
    def _succeeded(project: _Project, goal: int, state: StoreState | None) -> None:
        if project.failure:
            log.info("Lean Context works again")
        project.current, project.parked, project.failure = goal, state is StoreState.PARKED, None
        if project.parked:
            project.recheck_at = time.monotonic() + _PARKED_SECONDS
        if state is not None:
            project.finished = goal
        if project.finished == project.asked:
            project.due = math.inf
        elif state is None or project.due == math.inf:
            project.due = 0

    def _failed(self, project: _Project, error: OmwatchError) -> None:
        previous, project.failure = project.failure, Failure.after(project.failure, error, _LONGEST_BACKOFF)
        project.due = project.failure.retry_at
        if project.failure.is_news(previous) and not self._hang.failure:
            log.warning("%s", error)

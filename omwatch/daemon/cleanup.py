"""Letting passages expire, clearing what erasures leave behind, and giving an older archive its one VACUUM.

Each attempt starts from what the archive says is owed, so it does not matter who erased, or what failed before.
"""

from __future__ import annotations

import contextlib
import logging
import threading
import time
from collections.abc import Callable

import apsw

from omwatch import errors
from omwatch.daemon.activity import ActivityMonitor
from omwatch.daemon.protection import Protection
from omwatch.daemon.writer import Writer
from omwatch.errors import OmwatchError
from omwatch.privacy import expiry
from omwatch.store import residue
from omwatch.store.pool import ReaderPool
from omwatch.system.backoff import Failure
from omwatch.system.policy import Policy

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2.0
_POLL_SECONDS = 0.2
_QUIET_SECONDS = 30.0  # after a VACUUM that gave way
_HOURLY = 3600.0
_LONGEST_BACKOFF = 30.0
_INTERRUPTIBLE_VACUUMS = 3  # how many may give way while forgotten text waits


class Cleanup:
    def __init__(
        self,
        readers: ReaderPool,
        writer: Writer,
        activity: ActivityMonitor,
        protection: Protection,
        policy: Callable[[], Policy],
    ) -> None:
        self._readers, self._writer, self._activity, self._policy = readers, writer, activity, policy
        self._protection = protection
        self._lock = threading.Lock()
        self._wake, self._closed = threading.Event(), threading.Event()
        self._failure: Failure | None = None
        self._gave_way = 0

    @property
    def obstacle(self) -> OmwatchError | None:
        failure = self._failure
        return failure.error if failure else None

    def wake(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._closed.set()
        self._wake.set()

    def run(self) -> None:
        """The daemon's cleanup thread. While nothing is pending, it looks once an hour for what has come due."""
        while not self._closed.is_set():
            self._wake.clear()
            pause = self._attempt(in_background=True)
            self.protect()
            self._wake.wait(pause or _HOURLY)

    def protect(self) -> None:
        """Check the archive and refresh the safety copy, if either is due."""
        with (
            self._lock,
            contextlib.suppress(OmwatchError, apsw.Error),
        ):  # the writer reports the archive's faults
            self._protection.run()

    def expire(self) -> None:
        """Expire passages in small steps, so that flushes can go between them. Each step rereads the config."""
        if not self._policy().keep:
            return
        self._writer.write(expiry.observe_clock)
        with self._readers.snapshot() as db:
            due = expiry.due(db, self._policy())
        for session in due:
            while self._writer.write(expiry.step, session, self._policy()):
                pass

    def finish(self, patience: float) -> bool:
        """Whether no forgotten text is left. Waits about `patience` seconds for readers to let go."""
        for _ in range(1 + _INTERRUPTIBLE_VACUUMS + round(patience / _POLL_SECONDS)):
            if self._attempt(in_background=False) is None:
                return True
            if self._failure:
                break
            time.sleep(_POLL_SECONDS)
        return False

    def _attempt(self, in_background: bool) -> float | None:
        """Returns how soon to try again, or None if there is no need."""
        with self._lock:
            try:
                pause = self._clear(in_background)
            except (OmwatchError, OSError, apsw.Error) as raised:
                previous = self._failure
                self._failure = Failure.after(previous, errors.explain(raised), _LONGEST_BACKOFF)
                if self._failure.is_news(previous) and not (self._writer.failure or self._closed.is_set()):
                    log.warning("%s", self._failure.error)
                return max(_RETRY_SECONDS, self._failure.retry_at - time.monotonic())
            self._failure = None
            return pause

    def _clear(self, in_background: bool) -> float | None:
        if in_background:
            self.expire()
        with self._readers.snapshot() as db:
            logged, in_files = residue.logged_sessions(db), residue.in_files(db)
            vacuum = residue.needs_vacuum(db) and (in_files or in_background)
        if logged:
            self._activity.erase_from_log(logged.values())
            self._writer.write(residue.clear_logged, logged)
        if (vacuum or in_files) and not self._writer.wait_for_index(0):
            return _RETRY_SECONDS
        if vacuum and not self._writer.vacuum(
            gives_way=not in_files or self._gave_way < _INTERRUPTIBLE_VACUUMS
        ):
            self._gave_way += in_files
            return _RETRY_SECONDS if in_files else _QUIET_SECONDS
        while in_files and self._policy().keep and self._writer.write(residue.give_space_back):
            pass
        if in_files:
            self._protection.erase_in_copies(self._policy())
        return _RETRY_SECONDS if in_files and not self._writer.clear_files(in_files) else None

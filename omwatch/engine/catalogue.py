"""How much is still to be read, for progress bars and for the log."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Collection

from omwatch import text

log = logging.getLogger(__name__)

_REPORT_SECONDS = 10


class Backlog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unread: dict[str, int] = {}
        self._total = self._archived = 0
        self._reported_at = time.monotonic()

    def expect(self, path: str, unread: int) -> None:
        with self._lock:
            self._total += max(0, unread - self._unread.get(path, 0))
            self._unread[path] = unread

    def snapshot(self) -> tuple[dict[str, int], int]:
        """The unread bytes of each ledger that is waiting, and how many there were since it was last caught up."""
        with self._lock:
            return dict(self._unread), self._total

    def advance(self, finished: str | None, archived: int, failing: Collection[str]) -> None:
        """Note a commit, with the ledger that it finished and the records of history that it archived."""
        with self._lock:
            self._unread.pop(finished or "", None)
            self._archived += archived
            caught_up = len(self._unread) <= len(failing) and all(path in failing for path in self._unread)
            if self._archived and (caught_up or time.monotonic() - self._reported_at > _REPORT_SECONDS):
                self._reported_at = time.monotonic()
                state = "caught up" if caught_up else f"{text.size(sum(self._unread.values()))} to go"
                log.info("Archived %s from history; %s", text.count(self._archived, "record"), state)
            if caught_up:
                self._total = self._archived = 0
                self._reported_at = time.monotonic()

"""What the engine knows of each ledger without asking the archive, and how much is still to be read."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from omwatch.daemon import discovery
from omwatch.daemon.discovery import Known, Listing, ScanResult
from omwatch.daemon.read_queue import Priority, ReadJob, ReadQueue
from omwatch.paths import shorten
from omwatch.sources.source import Stamp
from omwatch.store.ledgers import Ledger, ReadState
from omwatch.system import text

log = logging.getLogger(__name__)

_IN_USE = 256
_REPORT_SECONDS = 10


class Current(NamedTuple):
    """A ledger that was read to its end: enough to answer a flush without the writer."""

    stamp: Stamp
    leaf_id: str | None
    project_id: str | None


@dataclass(frozen=True)
class Backlog:
    unread: dict[str, int]
    """The unread bytes of each ledger that is waiting."""
    total: int
    """How many bytes there have been since it was last caught up."""
    archived: int
    """The records archived since the engine started."""
    passages: int


class Catalog:
    """Thread-safe. Methods return copies."""

    def __init__(self, read_queue: ReadQueue) -> None:
        self._read_queue = read_queue
        self._lock = threading.Lock()
        self._known: dict[str, Stamp | None] = {}
        self._current: dict[str, Current] = {}
        self._named: dict[str, float] = {}
        """Ledgers that no walk of the roots would find, with the time each was last of interest."""
        self._unreadable_folders: dict[str, str] = {}
        self._unread: dict[str, int] = {}
        self._total = self._passages = self._archived = self._from_history = 0
        self._reported_at = time.monotonic()

    def resume(self, stamps: Known, named: Iterable[str]) -> None:
        """Take in what earlier runs stored."""
        with self._lock:
            self._known = {**stamps, **self._known}
            self._named = dict.fromkeys(named, 0.0) | self._named

    def mark_unread(self, paths: Iterable[str]) -> None:
        with self._lock:
            for path in paths:
                self._known[path] = None
                self._current.pop(path, None)

    def note_named(self, path: str) -> None:
        with self._lock:
            self._named.pop(path, None)
            self._named[path] = time.time()

    def named_since(self, moment: float) -> list[str]:
        with self._lock:
            return [path for path, at in self._named.items() if at >= moment]

    def known(self, paths: Iterable[str] | None = None) -> dict[str, Stamp | None]:
        """Every ledger, or those among `paths`."""
        with self._lock:
            if paths is None:
                return dict(self._known)
            return {path: self._known[path] for path in paths if path in self._known}

    def count(self) -> int:
        with self._lock:
            return len(self._known)

    def survey(
        self, roots: Sequence[str], also: Iterable[str], everything: bool, earlier: Listing | None
    ) -> ScanResult:
        """Stat every ledger. With `everything`, all of them count as changed."""
        known = self.known()
        paths = [*known, *self.named_since(0), *also]
        found = discovery.survey(roots, {} if everything else known, paths, earlier)
        with self._lock:
            self._unreadable_folders = dict(found.unreadable)
        return found

    def compare(self, paths: Collection[str]) -> ScanResult:
        """Stat only these."""
        return discovery.survey((), self.known(paths), paths)

    def glance(self) -> ScanResult:
        """Stat only the ledgers that are in use, and trust the last survey for the rest."""
        with self._lock:
            paths, unreadable = list(self._current), dict(self._unreadable_folders)
        return replace(self.compare(paths), unreadable=unreadable, is_complete=False)

    def current(self, path: str, stamp: Stamp | None, leaf_id: str | None) -> Current | None:
        """The ledger, if a flush that names this leaf has nothing to do."""
        if self._read_queue.has_work_on(path):
            return None
        with self._lock:
            found = self._current.get(path)
        return found if found and found.stamp == stamp and leaf_id in (None, found.leaf_id) else None

    def clear_flush_cache(self) -> None:
        """Have the next flush of each ledger go to the writer."""
        with self._lock:
            self._current.clear()

    def expect(self, path: str, unread: int) -> None:
        with self._lock:
            self._expect(path, unread)

    def note_progress(self, ledger: Ledger) -> None:
        """Keep progress moving during a long transaction. The ledger counts as unread until that commits."""
        with self._lock:
            if unread := self._unread.get(ledger.path):
                self._unread[ledger.path] = max(1, min(unread, ledger.stamp.size - ledger.progress))

    def backlog(self) -> Backlog:
        with self._lock:
            return Backlog(dict(self._unread), self._total, self._archived, self._passages)

    def is_behind(self) -> bool:
        with self._lock:
            return bool(self._unread)

    def note_commit(self, job: ReadJob) -> None:
        path, archived, is_history = job.request.path, job.result.archived, job.priority is Priority.BACKFILL
        with self._lock:
            self._note_position(job)
            if not self._read_queue.is_waiting(path):
                self._unread.pop(path, None)
            self._archived += archived
            self._passages += job.result.passages
            self._from_history += archived * is_history
            progress = self._progress_to_report()
        if archived and not is_history:
            log.info("Archived %s from %s", text.count(archived, "record"), shorten(path))
        if progress:
            log.info("%s", progress)

    def _note_position(self, job: ReadJob) -> None:
        path, ledger = job.request.path, job.result.ledger
        self._current.pop(path, None)
        if job.steps is not None:
            if ledger and ledger.state is ReadState.READING:
                self._known[path] = None
                self._expect(path, max(1, ledger.stamp.size - ledger.progress))
        elif ledger is None or ledger.state is ReadState.GONE:
            self._known.pop(path, None)
        else:
            self._known[path] = ledger.stamp
            if ledger.state is ReadState.READ and job.priority is not Priority.BACKFILL:
                self._current[path] = Current(ledger.stamp, ledger.leaf_id, ledger.project_id)
                if len(self._current) > _IN_USE:
                    del self._current[next(iter(self._current))]

    def _expect(self, path: str, unread: int) -> None:
        self._total += max(0, unread - self._unread.get(path, 0))
        self._unread[path] = unread

    def _progress_to_report(self) -> str | None:
        now, failing, line = time.monotonic(), self._read_queue.failures(), None
        caught_up = len(self._unread) <= len(failing) and all(path in failing for path in self._unread)
        if self._from_history and (caught_up or now - self._reported_at > _REPORT_SECONDS):
            state = "caught up" if caught_up else f"{text.size(sum(self._unread.values()))} to go"
            line, self._reported_at = (
                f"Archived {text.count(self._from_history, 'record')} from history; {state}",
                now,
            )
        if caught_up:
            self._total, self._from_history, self._reported_at = 0, 0, now
        return line

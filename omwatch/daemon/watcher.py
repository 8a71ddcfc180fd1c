"""Deciding when to look at which ledgers.

Events give speed, and the sweep gives certainty. Between sweeps, what events cannot cover is polled:
recently used ledgers outside the watched folders (on macOS, inside too),
and folders behind links (all, if there are no events).
"""

from __future__ import annotations

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterable

from omwatch.daemon import discovery
from omwatch.daemon.catalog import Catalog
from omwatch.daemon.discovery import Listing, ScanResult
from omwatch.daemon.file_events import FileEvents
from omwatch.daemon.idle import IdleMonitor
from omwatch.daemon.scheduler import Scheduler
from omwatch.errors import OmwatchError
from omwatch.paths import Paths, shorten
from omwatch.store import database
from omwatch.system import text
from omwatch.system.config import Config
from omwatch.system.threads import Threads

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_SETTLE_SECONDS = 0.1  # lets a burst of appends become one read
_POLLING_SWEEP_SECONDS = 15.0
_UNREADABLE_SWEEP_SECONDS = 5.0
_WALK_SECONDS = 3600.0  # for a file system that does not keep the mtime of a folder
_RECENT_SECONDS = 6 * 3600
_MAX_POLLED = 64
_SWEPT_AT_FULL_RATE = 1000


class Watcher:
    """The watcher's state belongs to its thread. File events only add hints, and other threads only read properties."""

    def __init__(
        self,
        paths: Paths,
        scheduler: Scheduler,
        catalog: Catalog,
        rest: IdleMonitor,
        on_tick: Callable[[], Config],
    ) -> None:
        """`on_tick` does the engine's own periodic work, and gives the config as it is now."""
        self._paths, self._scheduler, self._catalog, self._on_tick = paths, scheduler, catalog, on_tick
        self._rest = rest
        self._hinted: set[str] = set()
        self._wake, self._stop = threading.Event(), threading.Event()
        self._sweep_at = self._walk_at = 0.0
        self._folders: dict[str, int] = {}
        self._listed_at_ns = 0
        self._linked: list[str] = []
        self._unreadable: set[str] = set()
        self._recent: list[str] = []
        self._events = FileEvents(self._hint, self._hint_sweep)
        self._busy_since: float | None = None
        self._error: OmwatchError | None = None
        self._config = on_tick()

    def start(self, threads: Threads) -> None:
        self._follow()
        found = self._sweep(may_be_live=False)
        if present := [shorten(root) for root in self._scheduler.roots if os.path.exists(root)]:
            unread = text.size(sum(self._catalog.backlog().unread.values()))
            state = f"{unread} to read" if found.changed else "all caught up"
            log.info("Found %s in %s; %s", text.count(found.files, "session file"), ", ".join(present), state)
        else:
            log.info("Waiting for Pi's session folder to appear at %s", shorten(self._scheduler.roots[0]))
        self._thread = threads.keep("watcher", self._run)

    def close(self) -> None:
        self._stop.set()
        self._wake.set()
        self._thread.join(2)
        self._events.close()

    @property
    def method(self) -> str:
        if self._config.file_events:
            return self._events.method
        return "polling" if self._config.sweep_seconds else "flushes only"

    @property
    def sees_every_append(self) -> bool:
        return self.method == "polling" or (self._config.file_events and self._events.report_appends)

    @property
    def has_passed_on_all(self) -> bool:
        """Whether events cover every ledger, and each event so far has been acted on."""
        covered = (
            self._config.file_events
            and self._events.report_appends
            and not (self._events.error or self._error or self._linked or self._recent)
        )
        return covered and not (self._wake.is_set() or self._busy_since or self._unreadable)

    @property
    def events_error(self) -> str | None:
        return self._events.error

    @property
    def busy_since(self) -> float | None:
        return self._busy_since

    @property
    def error(self) -> OmwatchError | None:
        return self._error

    def _follow(self) -> bool:
        return self._events.follow(self._scheduler.roots if self._config.file_events else [])

    def _hint(self, path: str) -> None:
        self._hinted.add(path)
        self._wake.set()

    def _hint_sweep(self) -> None:
        self._walk_at = self._sweep_at = 0.0
        self._wake.set()

    def _run(self) -> None:
        may_rest = False
        while not self._stop.is_set():
            pause = self._rest.check_seconds if may_rest else _TICK_SECONDS
            woken = self._wake.wait(pause) and not self._stop.wait(_SETTLE_SECONDS)
            self._busy_since = time.monotonic()
            if woken:
                self._wake.clear()
            try:
                may_rest = self._tick() and not woken
                self._error = None
            except Exception as error:
                may_rest = False
                previous, self._error = self._error, database.explain(error, self._paths.archive)
                if str(previous) != str(self._error):
                    log.error("%s", self._error)
            finally:
                self._busy_since = None

    def _tick(self) -> bool:
        """Returns whether events will tell of all that comes next: nothing is polled, and no sweep is near."""
        previous, self._config = self._config, self._on_tick()
        self._rest.tick()
        rewatched = self._follow() or self._config is not previous
        polling = self.method == "polling"
        folders = {*self._scheduler.roots, *self._folders} if polling else self._linked
        hinted = [self._hinted.pop() for _ in range(len(self._hinted))]
        new_link = any(map(os.path.islink, hinted))  # its target raises no events, so it must be polled
        if rewatched or new_link or self._any_changed(folders):
            self._walk_at = self._sweep_at = 0.0
        if time.monotonic() >= self._sweep_at:
            self._sweep()
        paths = [ledger for path in hinted for ledger in discovery.ledgers_in(os.path.realpath(path))]
        if not self._events.report_appends:
            self._recent = list(dict.fromkeys([*paths, *reversed(self._recent)]))[:_MAX_POLLED][::-1]
        if polling or self._config.sweep_seconds:
            paths += self._recent + self._catalog.named_since(time.time() - _RECENT_SECONDS)[-_MAX_POLLED:]
        if paths and (changed := self._catalog.compare(paths).changed):
            self._scheduler.notice(changed)
        is_polled = paths or folders or not self._events.covered
        return not is_polled and self._sweep_at - time.monotonic() > self._rest.check_seconds

    def _any_changed(self, folders: Iterable[str]) -> bool:
        return any(
            self._folders.get(folder) != discovery.mtime_of(folder) and not os.path.isfile(folder)
            for folder in folders
        )

    def _sweep(self, may_be_live: bool = True) -> ScanResult:
        self._sweep_at = time.monotonic() + self._seconds_between_sweeps()
        found = self._walk()
        self._scheduler.notice(found.changed, may_be_live)
        self._recent = self._worth_polling(found)
        return found

    def _seconds_between_sweeps(self) -> float:
        """A sweep costs a stat for each ledger, so a long history is swept less often and idling stays as cheap."""
        pause = (self._config.sweep_seconds or math.inf) * max(1, self._catalog.count() / _SWEPT_AT_FULL_RATE)
        return min(pause, _POLLING_SWEEP_SECONDS) if self.method == "polling" else pause

    def _walk(self) -> ScanResult:
        """Listing the folders costs more than all the stats, so most sweeps list only those that may have changed."""
        began_ns, covered, earlier = time.time_ns(), self._events.covered, None
        if time.monotonic() < self._walk_at:
            earlier = Listing(self._folders, self._listed_at_ns)
        else:
            self._walk_at = time.monotonic() + _WALK_SECONDS
        found, self._listed_at_ns = self._scheduler.survey(earlier=earlier), began_ns
        if found.has_links or found.unreadable or self.method == "polling":
            self._walk_at = 0.0  # a ledger may then come without changing any of these folders
        if found.unreadable:
            self._sweep_at = min(self._sweep_at, time.monotonic() + _UNREADABLE_SWEEP_SECONDS)
        if self._unreadable - found.unreadable.keys():
            self._events.renew()  # inotify passed over that folder while it could not be read
        self._folders, self._unreadable = found.folders, set(found.unreadable)
        self._linked = [
            folder for folder in found.folders if covered and not discovery.within(folder, covered)
        ]
        return found

    def _worth_polling(self, found: ScanResult) -> list[str]:
        """The ledgers that were last in use, of those that raise no events."""
        covered = self._events.covered if self._events.report_appends else ()
        since = time.time_ns() - _RECENT_SECONDS * 10**9
        recent = {
            path: stamp.mtime_ns for path, stamp in found.known.items() if stamp and stamp.mtime_ns > since
        }
        for path, stamp in found.changed.items():
            recent[path] = stamp.mtime_ns if stamp else since  # one that cannot be reached may heal
        uncovered = [
            (at, path) for path, at in recent.items() if at >= since and not discovery.within(path, covered)
        ]
        return [path for _, path in sorted(uncovered)[-_MAX_POLLED:]]

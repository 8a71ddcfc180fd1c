"""Deciding when to look at which ledgers.

Events give speed, and the sweep gives certainty. Between sweeps, what events cannot cover is polled:
recently used ledgers outside the watched folders, and folders behind links (all, if there are no events).
"""

from __future__ import annotations

import logging
import math
import os
import threading
import time
from collections.abc import Iterable
from typing import Self

from omwatch import text
from omwatch.archive import database
from omwatch.engine import discovery
from omwatch.engine.engine import Engine
from omwatch.engine.events import FileEvents
from omwatch.errors import OmwatchError
from omwatch.ledger.file import Stamp
from omwatch.paths import shorten

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_SETTLE_SECONDS = 0.1  # lets a burst of appends become one read
_POLLING_SWEEP_SECONDS = 15.0
_RECENT_SECONDS = 6 * 3600
_MAX_POLLED = 64
_SWEPT_AT_FULL_RATE = 3000


class Watcher:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._hinted: set[str] = set()
        self._wake, self._stop = threading.Event(), threading.Event()
        self._sweep_at = 0.0
        self._folders: dict[str, int] = {}
        self._linked: list[str] = []
        self._unreadable: set[str] = set()
        self._recent: list[str] = []
        self.events = FileEvents(self._hint, self._hint_sweep)
        self.busy_since: float | None = None
        self.error: OmwatchError | None = None
        self._config = engine.config
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)

    def __enter__(self) -> Self:
        self._follow()
        found = self._sweep(live=False)
        if present := [shorten(root) for root in self._engine.roots if os.path.exists(root)]:
            unread = text.size(sum(self._engine.backlog.snapshot()[0].values()))
            state = f"{unread} to read" if found.changed else "all caught up"
            log.info("Found %s in %s; %s", text.count(found.files, "ledger"), ", ".join(present), state)
        else:
            log.info("Waiting for Pi's session folder to appear at %s", shorten(self._engine.roots[0]))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._wake.set()
        self._thread.join(2)
        self.events.close()

    @property
    def method(self) -> str:
        if self._engine.config.file_events:
            return self.events.method
        return "polling" if self._engine.config.sweep_seconds else "flushes only"

    def _follow(self) -> bool:
        return self.events.follow(self._engine.roots if self._engine.config.file_events else [])

    def _hint(self, path: str) -> None:
        self._hinted.add(path)
        self._wake.set()

    def _hint_sweep(self) -> None:
        self._sweep_at = 0.0
        self._wake.set()

    def _run(self) -> None:
        while not self._stop.is_set():
            if self._wake.wait(_TICK_SECONDS) and not self._stop.wait(_SETTLE_SECONDS):
                self._wake.clear()
            self.busy_since = time.monotonic()
            try:
                self._tick()
                self.error = None
            except Exception as error:
                previous, self.error = self.error, database.explain(error, self._engine.paths.archive)
                if str(previous) != str(self.error):
                    log.error("%s", self.error)
            self.busy_since = None

    def _tick(self) -> None:
        engine = self._engine
        engine.resume()
        engine.settings.reload()
        rewatched = self._follow() or self._config is not engine.config
        self._config = engine.config
        polling = self.method == "polling"
        folders = {*engine.roots, *self._folders} if polling else self._linked
        hinted = [self._hinted.pop() for _ in range(len(self._hinted))]
        new_link = any(map(os.path.islink, hinted))  # its target raises no events, so it must be polled
        if rewatched or new_link or time.monotonic() >= self._sweep_at or self._any_changed(folders):
            self._sweep()
        paths = [os.path.realpath(path) for path in hinted]
        if polling or engine.config.sweep_seconds:
            since = time.time() - _RECENT_SECONDS
            paths += (
                self._recent + [path for path, at in list(engine.named.items()) if at > since][-_MAX_POLLED:]
            )
        if changed := discovery.survey((), engine.known, paths).changed:
            self._notice(changed)

    def _any_changed(self, folders: Iterable[str]) -> bool:
        for folder in folders:
            stamp = discovery.stamp_of(folder)
            if self._folders.get(folder) != (stamp and stamp.mtime_ns) and not os.path.isfile(folder):
                return True
        return False

    def _sweep(self, live: bool = True) -> discovery.Survey:
        engine = self._engine
        # A sweep costs a stat for each ledger, so a long history is swept less often and idling stays as cheap.
        pause = (engine.config.sweep_seconds or math.inf) * max(1, len(engine.known) / _SWEPT_AT_FULL_RATE)
        if self.method == "polling":
            pause = min(pause, _POLLING_SWEEP_SECONDS)
        self._sweep_at = time.monotonic() + pause
        found = engine.survey()
        if found.unreadable:
            self._sweep_at = min(self._sweep_at, time.monotonic() + 5)
        if self._unreadable - found.unreadable.keys():
            self.events.renew()  # inotify passed over that folder while it could not be read
        self._folders, self._unreadable = found.folders, set(found.unreadable)
        self._notice(found.changed, live)
        covered, since = self.events.covered, time.time_ns() - _RECENT_SECONDS * 10**9
        self._linked = [each for each in found.folders if covered and not discovery.within(each, covered)]
        stamps = (engine.known | found.changed).items()
        recent = [(stamp.mtime_ns, path) for path, stamp in stamps if stamp and stamp.mtime_ns > since]
        recent += [(since, path) for path, stamp in found.changed.items() if stamp is None]  # it may heal
        uncovered = [each for each in recent if not discovery.within(each[1], covered)]
        self._recent = [path for _, path in sorted(uncovered)[-_MAX_POLLED:]]
        return found

    def _notice(self, changed: dict[str, Stamp | None], live: bool = True) -> None:
        # A ledger that failed is retried by the writer, with back-off.
        failed = self._engine.writer.agenda.failures
        self._engine.notice({path: stamp for path, stamp in changed.items() if path not in failed}, live)

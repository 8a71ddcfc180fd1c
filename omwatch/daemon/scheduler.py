"""Turning files that have changed into work for the writer."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from omwatch.daemon import discovery
from omwatch.daemon.catalog import Catalog
from omwatch.daemon.discovery import Listing, ScanResult
from omwatch.daemon.read_queue import Priority, ReadJob, ReadQueue
from omwatch.daemon.session_dirs import SessionDirs
from omwatch.daemon.writer import Writer
from omwatch.ingest.reading import ReadRequest
from omwatch.model.entry import Header
from omwatch.paths import Paths
from omwatch.sources.source import Stamp
from omwatch.store import ledgers
from omwatch.store.database import Database
from omwatch.system.config import Config
from omwatch.system.policy import Policy

_LIVE_BYTES = 1 << 20  # a change larger than this is read as backfill
_LIVE_SECONDS = 60


class Scheduler:
    """Thread-safe."""

    def __init__(
        self,
        paths: Paths,
        config: Callable[[], Config],
        catalog: Catalog,
        read_queue: ReadQueue,
        writer: Writer,
    ) -> None:
        self._paths, self._config = paths, config
        self._catalog, self._read_queue, self._writer = catalog, read_queue, writer
        self._session_dirs = SessionDirs(paths)
        self._roots = self.find_roots()

    @property
    def roots(self) -> tuple[str, ...]:
        """The session folders that the last scan found."""
        return self._roots

    def find_roots(self) -> tuple[str, ...]:
        self._roots = tuple(discovery.roots(self._paths, self._config()))
        return self._roots

    def resume(self, db: Database, policy: Policy) -> None:
        """Take in the ledgers that earlier runs knew, and find again the folders that those led to."""
        gone = [path for path in ledgers.gone(db) if not discovery.within(path, self._roots)]
        self._catalog.resume(stamps := ledgers.stamps(db, policy), gone)
        one_in_each = {path.rpartition("/")[0]: path for path in (*gone, *stamps)}
        for path in one_in_each.values():
            if not discovery.within(path, self._roots) and (ledger := ledgers.find(db, path)):
                self.look_beside(path, ledger.header)

    def survey(self, everything: bool = False, earlier: Listing | None = None) -> ScanResult:
        """List the ledgers. Given an `earlier` survey, folders that have not changed are not listed again."""
        return self._catalog.survey(self.find_roots(), self._session_dirs.ledgers(), everything, earlier)

    def look_beside(self, path: str, header: Header | None) -> None:
        """For a ledger outside the roots, whose folder may hold older sessions."""
        beside = self._session_dirs.add(path, header.cwd if header else None)
        if others := [sibling for sibling in beside if sibling != path]:
            self.notice(self._catalog.compare(others).changed, may_be_live=False)

    def notice(self, changed: Mapping[str, Stamp | None], may_be_live: bool = True) -> None:
        """For what the watcher has seen. A ledger that failed is left to the writer, which retries it with back-off."""
        fresh = time.time_ns() - _LIVE_SECONDS * 10**9
        known, failed = self._catalog.known(changed), self._read_queue.failures()
        for path, stamp in _newest_first(changed):
            if path in failed:
                continue
            self._catalog.expect(path, unread := discovery.unread_bytes(known.get(path), stamp))
            if may_be_live and stamp and unread <= _LIVE_BYTES and stamp.mtime_ns > fresh:
                self._read_queue.add(ReadJob(ReadRequest(path), Priority.LIVE, stamp.mtime_ns))
            else:
                self._read_queue.add_backfill(path, _mtime(stamp))
        self._writer.wake()

    def backfill(self, changed: Mapping[str, Stamp | None], template: ReadRequest) -> list[ReadJob]:
        """Have each of these read in the given manner, whose own path is ignored."""
        known = {} if template.rescan or template.include_off else self._catalog.known(changed)
        jobs = []
        for path, stamp in _newest_first(changed):
            self._catalog.expect(path, discovery.unread_bytes(known.get(path), stamp))
            jobs.append(ReadJob(replace(template, path=path), Priority.BACKFILL, _mtime(stamp)))
        return self._writer.submit(jobs)


def _newest_first(changed: Mapping[str, Stamp | None]) -> Iterator[tuple[str, Stamp | None]]:
    """A writer that is awake starts on the first job before the last is added."""
    return ((path, changed[path]) for path in sorted(changed, key=lambda path: -_mtime(changed[path])))


def _mtime(stamp: Stamp | None) -> int:
    return stamp.mtime_ns if stamp else 0

"""Turning files that have changed into work for the writer."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from omwatch.config import Config
from omwatch.engine import discovery
from omwatch.engine.agenda import Agenda, Priority, ReadJob
from omwatch.engine.catalogue import Catalogue
from omwatch.engine.discovery import Survey
from omwatch.engine.session_dirs import SessionDirs
from omwatch.engine.writer import Writer
from omwatch.ingest.reading import ReadRequest
from omwatch.ledger.file import Stamp
from omwatch.paths import Paths

_LIVE_BYTES = 1 << 20  # a change larger than this is read as backfill
_LIVE_SECONDS = 60


class Intake:
    """Any thread may use it."""

    def __init__(
        self, paths: Paths, config: Callable[[], Config], catalogue: Catalogue, agenda: Agenda, writer: Writer
    ) -> None:
        self._paths, self._config = paths, config
        self._catalogue, self._agenda, self._writer = catalogue, agenda, writer
        self._session_dirs = SessionDirs(paths)
        self._roots = self.find_roots()

    @property
    def roots(self) -> tuple[str, ...]:
        """As they were last found."""
        return self._roots

    def find_roots(self) -> tuple[str, ...]:
        self._roots = tuple(discovery.roots(self._paths, self._config()))
        return self._roots

    def survey(self, everything: bool = False) -> Survey:
        return self._catalogue.survey(self.find_roots(), self._session_dirs.ledgers(), everything)

    def look_beside(self, path: str, cwd: str | None) -> None:
        """For a ledger outside the roots, whose folder may hold older sessions."""
        if others := [each for each in self._session_dirs.add(path, cwd) if each != path]:
            self.notice(
                discovery.survey((), self._catalogue.known(others), others).changed, may_be_live=False
            )

    def notice(self, changed: Mapping[str, Stamp | None], may_be_live: bool = True) -> None:
        """For what the watcher has seen. A ledger that failed is left to the writer, which retries it with back-off."""
        jobs, fresh = [], time.time_ns() - _LIVE_SECONDS * 10**9
        known, failed = self._catalogue.known(changed), self._agenda.failures()
        for path, stamp in changed.items():
            if path not in failed:
                unread = discovery.unread_bytes(known.get(path), stamp)
                live = may_be_live and stamp is not None and unread <= _LIVE_BYTES and stamp.mtime_ns > fresh
                priority = Priority.LIVE if live else Priority.BACKFILL
                jobs.append(self._job(ReadRequest(path, may_skim=not live), priority, stamp, unread))
        self._writer.submit(jobs)

    def backfill(self, changed: Mapping[str, Stamp | None], manner: ReadRequest) -> list[ReadJob]:
        """Have each of these read in the given manner, whose own path is ignored."""
        known = {} if manner.rescan or manner.include_off else self._catalogue.known(changed)
        return self._writer.submit(
            [
                self._job(
                    replace(manner, path=path),
                    Priority.BACKFILL,
                    stamp,
                    discovery.unread_bytes(known.get(path), stamp),
                )
                for path, stamp in changed.items()
            ]
        )

    def _job(self, request: ReadRequest, priority: Priority, stamp: Stamp | None, unread: int) -> ReadJob:
        self._catalogue.expect(request.path, unread)
        return ReadJob(request, priority, stamp.mtime_ns if stamp else 0)

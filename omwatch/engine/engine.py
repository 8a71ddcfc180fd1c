"""The moving parts that need the lock, wired together: the writer, and the Lean Context worker behind it.

The daemon runs an engine for its whole life; a command with no daemon to ask runs one for a moment.
"""

from __future__ import annotations

import gc
import logging
import os
import time
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, Self

from omwatch import text
from omwatch.archive import database, ledgers
from omwatch.archive.access import Readers
from omwatch.archive.ledgers import State
from omwatch.config import Config
from omwatch.engine import discovery
from omwatch.engine.agenda import Priority, ReadJob
from omwatch.engine.catalogue import Backlog
from omwatch.engine.discovery import Survey
from omwatch.engine.followers import Observer
from omwatch.engine.live_config import LiveConfig
from omwatch.engine.writer import Writer
from omwatch.errors import OmwatchError
from omwatch.ingest.reading import ReadRequest
from omwatch.knowledge import progress
from omwatch.knowledge.leanctx import LeanContext
from omwatch.knowledge.reconciler import Reconciler
from omwatch.ledger.file import Stamp
from omwatch.paths import Paths, shorten
from omwatch.retention import erasure, exclusion
from omwatch.search.semantic.embedder import Embedder

log = logging.getLogger(__name__)

_LIVE_BYTES = 1 << 20  # a change larger than this is read as backfill
_LIVE_SECONDS = 60
_RECENT = 256
_SCRUB_RETRY_SECONDS = 10

# How long Lean Context may lag when nobody is waiting for it, so that a burst makes one import.
_KNOWLEDGE_DELAY = {Priority.FLUSH: 0.2, Priority.LIVE: 0.2, Priority.BACKFILL: 5.0}


class Caught(NamedTuple):
    """A ledger that was read to its end: enough to answer a flush without the writer."""

    stamp: Stamp
    leaf_id: str | None
    project_id: str | None


class Engine:
    def __init__(self, paths: Paths, settings: Config) -> None:
        self.paths = paths
        self.settings = LiveConfig(paths.config, settings, self._apply_config)
        self.roots = discovery.roots(paths, settings)
        self.known: dict[str, Stamp | None] = {}
        self.caught: dict[str, Caught] = {}
        self.named: dict[str, float] = {}
        """Ledgers that no walk of the roots would find, with the time each was last of interest."""
        self.unreadable_folders: dict[str, str] = {}
        self.archived = 0
        self.backlog = Backlog()
        self.unscrubbed = False
        """Whether forgotten text is still in the archive's free pages or WAL."""
        self._scrub_at = 0.0
        self._resumed = False
        self._inodes: dict[str, int] = {}
        self.readers = Readers(partial(database.open_for_reading, paths.archive))
        self.observer = Observer(paths, lambda: self.config)
        self.writer = Writer(paths, lambda: self.config.exclude, self.observer, self._committed)
        self.meaning = Embedder(paths, self.readers)
        self.lean = LeanContext(settings.lean_ctx)
        self.knowledge = Reconciler(self.lean, self.readers, self.writer.write, paths)

    def __enter__(self) -> Self:
        gc.set_threshold(50_000)  # reading makes many short-lived objects and almost no cycles
        self.writer.start()
        self.knowledge.start()
        self.resume()
        return self

    def __exit__(self, *_: object) -> None:
        self.meaning.close()
        self.knowledge.close()
        self.readers.close()  # first, so that the writer's connection is the last and folds the WAL in
        self.writer.close()

    def resume(self) -> None:
        """Pick up what earlier runs stored. Does nothing until the archive opens, nor after the first time."""
        if self.writer.failure:
            self.readers.close()  # a process shares one -shm mapping, which stays read-only while any is open
        if self._resumed or self.writer.failure:
            return
        self._inodes = {str(path): path.stat().st_ino for path in (self.paths.archive, self.paths.lock)}
        with self.readers.snapshot() as db:
            for path, stamp in ledgers.stamps(db).items():
                self.known.setdefault(path, stamp)
            self.named |= {path: 0.0 for path in ledgers.gone(db) if not discovery.within(path, self.roots)}
            self.unscrubbed = erasure.needs_scrub(db)
            behind = [
                each
                for each in progress.load(db)
                if each.revision < each.wanted_revision or each.state.paused
            ]
        for each in behind:
            self.knowledge.ask(each.project_id, _KNOWLEDGE_DELAY[Priority.LIVE])
        self._resumed = True
        self._apply_exclusions()

    def _apply_exclusions(self) -> None:
        if not self._resumed:
            return
        with self.readers.snapshot() as db:
            self.known |= dict.fromkeys(ledgers.no_longer_excluded(db, self.config.exclude))
            for line in exclusion.advice(db, self.config.exclude):
                log.warning("%s", line)

    def tidy(self) -> None:
        """Do whatever had to wait for the archive to open, or for a reader to let go of it."""
        self.resume()
        if self.unscrubbed and not self.writer.failure and time.monotonic() >= self._scrub_at:
            self._scrub_at = time.monotonic() + _SCRUB_RETRY_SECONDS
            self.unscrubbed = not self.writer.call(erasure.scrub)

    def check_in_place(self) -> None:
        """Raise if the archive or the lock is no longer the file that is open: writes would go nowhere."""
        for path, inode in self._inodes.items():
            try:
                in_place = os.stat(path).st_ino == inode
            except OSError as error:
                in_place = not isinstance(error, FileNotFoundError)
            if not in_place:
                cause = f"{path} was moved or deleted while omwatch was running, so omwatch stops."
                raise OmwatchError("displaced", cause, "Run `omwatch start`.")

    @property
    def config(self) -> Config:
        return self.settings.current

    def _apply_config(self) -> None:
        self.lean.config, self.roots = self.config.lean_ctx, discovery.roots(self.paths, self.config)
        self._apply_exclusions()

    def survey(self) -> Survey:
        self.roots = discovery.roots(self.paths, self.config)
        found = discovery.survey(self.roots, self.known, [*self.known, *self.named])
        self.unreadable_folders = found.unreadable
        return found

    def notice(self, changed: Mapping[str, Stamp | None], live: bool = True) -> list[ReadJob]:
        """Schedule ledgers that differ from what is known."""
        jobs, fresh = [], time.time_ns() - _LIVE_SECONDS * 10**9
        for path, stamp in changed.items():
            unread = discovery.unread_bytes(self.known.get(path), stamp)
            is_live = live and stamp is not None and unread <= _LIVE_BYTES and stamp.mtime_ns > fresh
            request = ReadRequest(path, may_skim=not is_live)
            jobs.append(
                ReadJob(
                    request, Priority.LIVE if is_live else Priority.BACKFILL, stamp.mtime_ns if stamp else 0
                )
            )
            self.backlog.expect(path, unread)
        return self.writer.submit(jobs)

    def _committed(self, job: ReadJob) -> None:
        ledger, path, result = job.result.ledger, job.request.path, job.result
        self.archived += result.archived
        if result.archived:
            self.meaning.nudge()
        if ledger and ledger.project_id and result.changed and job.steps is None:
            self.knowledge.ask(ledger.project_id, _KNOWLEDGE_DELAY[job.priority])
        self.caught.pop(path, None)
        if job.steps is not None:
            if ledger and ledger.state is State.READING:
                self.known[path] = None
                self.backlog.expect(path, max(1, ledger.stamp.size - ledger.position.scanned))
        elif ledger is None or ledger.state is State.GONE:
            self.known.pop(path, None)
        else:
            self.known[path] = ledger.stamp
            if ledger.state is State.READ and job.priority is not Priority.BACKFILL:
                self.caught[path] = Caught(ledger.stamp, ledger.leaf_id, ledger.project_id)
                if len(self.caught) > _RECENT:
                    del self.caught[next(iter(self.caught))]
        self._report(job)

    def _report(self, job: ReadJob) -> None:
        path, archived, agenda = job.request.path, job.result.archived, self.writer.agenda
        is_history = job.priority is Priority.BACKFILL
        if archived and not is_history:
            log.info("Archived %s from %s", text.count(archived, "record"), shorten(path))
        with self.writer.changed:
            self.backlog.advance(
                None if path in agenda.jobs else path, archived * is_history, agenda.failures
            )

"""Wait until the archive has caught up with one ledger, or with all of them."""

from __future__ import annotations

import contextlib
import math
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from omwatch.daemon import discovery
from omwatch.daemon.catalog import Catalog
from omwatch.daemon.live_config import LiveConfig
from omwatch.daemon.read_queue import AS_HISTORY, Priority, ReadJob, ReadQueue
from omwatch.daemon.scheduler import Scheduler
from omwatch.daemon.writer import Writer
from omwatch.errors import OmwatchError
from omwatch.ingest.reading import NamedLeaf, ReadRequest
from omwatch.model.entry import Header
from omwatch.sources import loader
from omwatch.store.ledgers import Ledger

TIMEOUT_SECONDS = 5.0  # with an archive that cannot be written, or that a reader holds


class FlushOutcome(NamedTuple):
    archived: int
    project_id: str | None


class CaughtUp(NamedTuple):
    ledgers: list[Ledger]
    errors: list[str]
    """What could not be read."""


class Barrier:
    """Thread-safe."""

    def __init__(
        self,
        settings: LiveConfig,
        scheduler: Scheduler,
        catalog: Catalog,
        read_queue: ReadQueue,
        writer: Writer,
    ) -> None:
        self._settings, self._scheduler, self._catalog = settings, scheduler, catalog
        self._read_queue, self._writer = read_queue, writer

    def flush(
        self,
        path: str,
        timeout: float,
        leaf_id: str | None,
        sent_at_bytes: int | None,
        stand_in: Header | None,
    ) -> FlushOutcome:
        stamp = loader.stamp_of(path)
        # Resolving a path costs a call for each folder in it, and most are real already.
        if not (current := self._catalog.current(path, stamp, leaf_id)):
            path = os.path.realpath(path)
            current = self._catalog.current(path, stamp, leaf_id)
        if outside := not discovery.within(path, self._scheduler.roots):
            self._catalog.note_named(path)
        if current:
            return FlushOutcome(0, current.project_id)
        leaf = None
        if stamp and leaf_id is not None:
            leaf = NamedLeaf(leaf_id, stamp.size if sent_at_bytes is None else sent_at_bytes)
        job = self._read_first(ReadRequest(path, leaf, stand_in, remember=outside), timeout)
        ledger = job.result.ledger
        if outside:
            self._scheduler.look_beside(path, (ledger and ledger.header) or stand_in)
        return FlushOutcome(job.archived, ledger.project_id if ledger else None)

    def _read_first(self, request: ReadRequest, timeout: float) -> ReadJob:
        self._settings.reload()  # an `exclude` that was just added must already hold
        [job] = self._writer.submit([ReadJob(request, Priority.FLUSH)])
        if not self._read_queue.wait(job, timeout):
            failure = self._writer.failure
            why = str(failure.error) if failure else "It carries on in the background."
            raise OmwatchError("behind", "The archive has not caught up with this session yet.", why)
        return job

    def read(self, files: Sequence[str], rescan: bool, include_off: bool) -> CaughtUp:
        found = (
            discovery.survey(files, {}) if files else self._scheduler.survey(everything=rescan or include_off)
        )
        template = ReadRequest("", may_skim=not (files or rescan), rescan=rescan, include_off=include_off)
        errors = [
            f"Cannot list {folder}: {why}. Check its permissions." for folder, why in found.unreadable.items()
        ]
        jobs = self._scheduler.backfill(found.changed, template)
        for job in jobs:
            try:
                self._await(partial(self._read_queue.wait, job))
            except OmwatchError as error:
                if error.code != "unreadable":
                    raise
                errors.append(str(error))
        return CaughtUp([job.result.ledger for job in jobs if job.done and job.result.ledger], errors)

    def read_until(self, deadline: float) -> None:
        for job in self._scheduler.backfill(self._scheduler.survey().changed, AS_HISTORY):
            with contextlib.suppress(OmwatchError):  # status names a ledger that cannot be read
                self._read_queue.wait(job, max(0.0, deadline - time.monotonic()))
        self._writer.wait_for_index(max(0.0, deadline - time.monotonic()))

    def wait_for_index(self) -> None:
        self._await(self._writer.wait_for_index)

    def _await(self, is_done: Callable[[float], bool]) -> None:
        """Wait with no deadline, unless the archive cannot be written."""
        began = time.monotonic()
        while not is_done(0.25):
            if failure := self._writer.failure:
                waited = time.monotonic() - max(began, failure.since)
                if failure.retry_at == math.inf or waited > TIMEOUT_SECONDS:
                    raise failure.error

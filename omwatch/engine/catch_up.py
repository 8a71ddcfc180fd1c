"""Having the engine catch up, and waiting until it has."""

from __future__ import annotations

import time
from collections.abc import Sequence

from omwatch.archive.database import Unusable
from omwatch.engine import discovery
from omwatch.engine.agenda import Priority, ReadJob
from omwatch.engine.engine import Engine
from omwatch.errors import OmwatchError
from omwatch.ingest.reading import ReadRequest
from omwatch.knowledge.reconciler import SyncState

_PATIENCE_SECONDS = 5.0  # with an archive that cannot be written
_ROUND_ATTEMPTS = 3
_ROUND_SECONDS = 3600.0
_WORST_FIRST = (SyncState.FAILED, SyncState.PENDING, SyncState.SYNCED, SyncState.OFF)


def read_ledgers(
    engine: Engine, files: Sequence[str] = (), rescan: bool = False, include_off: bool = False
) -> tuple[list[ReadJob], list[str]]:
    """Read `files`, or every ledger that changed. Returns the jobs, and what could not be read."""
    engine.check_in_place()
    engine.resume()
    engine.settings.reload()
    if files:
        found = discovery.survey(files, {})
    elif rescan or include_off:
        found = discovery.survey(
            discovery.roots(engine.paths, engine.config), {}, [*engine.known, *engine.named]
        )
    else:
        found = engine.survey()
    jobs = []
    for path, stamp in found.changed.items():
        request = ReadRequest(path, may_skim=not (files or rescan), rescan=rescan, include_off=include_off)
        before = None if rescan or include_off else engine.known.get(path)
        engine.backlog.expect(path, discovery.unread_bytes(before, stamp))
        jobs.append(ReadJob(request, Priority.BACKFILL, stamp.mtime_ns if stamp else 0))
    errors = [
        f"Cannot list {folder}: {why}. Check its permissions." for folder, why in found.unreadable.items()
    ]
    jobs = engine.writer.submit(jobs)
    for job in jobs:
        try:
            _await(engine, job)
        except OmwatchError as error:
            if error.code != "unreadable":
                raise
            errors.append(str(error))
    return jobs, errors


def _await(engine: Engine, job: ReadJob) -> None:
    while not engine.writer.wait(job, 0.25):
        _give_up_if_failing(engine)


def await_index(engine: Engine) -> None:
    while engine.writer.indexing:
        with engine.writer.changed:
            engine.writer.changed.wait(0.25)
        _give_up_if_failing(engine)


def _give_up_if_failing(engine: Engine) -> None:
    if failure := engine.writer.failure:
        patient = time.monotonic() - failure.since < _PATIENCE_SECONDS
        if isinstance(failure.error, Unusable) or not patient:
            raise failure.error


def reconcile(engine: Engine, project_ids: set[str]) -> tuple[SyncState, list[str]]:
    """Returns the worst state among these projects, and why any failed."""
    results = dict.fromkeys(project_ids, SyncState.PENDING)
    remaining = set(project_ids)
    for _ in range(_ROUND_ATTEMPTS):  # a lock held by the agent's own lookup is worth another try
        began = time.monotonic()
        for project_id in remaining:
            engine.knowledge.ask(project_id, now=True)
        results |= {each: engine.knowledge.wait(each, _ROUND_SECONDS, trimmed=True) for each in remaining}
        remaining = {each for each in remaining if results[each] is SyncState.FAILED}
        if time.monotonic() - began >= engine.config.lean_ctx.timeout_seconds:
            break
    nothing_to_do = SyncState.SYNCED if engine.config.lean_ctx.locate() else SyncState.OFF
    errors = {str(each.error) for id, each in engine.knowledge.failures().items() if id in project_ids}
    return min(results.values(), key=_WORST_FIRST.index, default=nothing_to_do), sorted(errors)

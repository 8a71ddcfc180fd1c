"""Performing operations in a command's own process, when there is no daemon to ask."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from omwatch import config, lock
from omwatch.archive import database
from omwatch.archive.access import Readers
from omwatch.archive.database import Database
from omwatch.operations.runtime import Runtime
from omwatch.paths import Paths
from omwatch.retention import tombstones


@contextlib.contextmanager
def writing(paths: Paths, on_wait: Callable[[lock.Holder], None]) -> Iterator[Runtime]:
    from omwatch.engine.engine import Engine

    settings = config.load(paths.config)
    with lock.hold(paths, "command", on_wait), Engine(paths, settings) as engine:
        yield Runtime(paths, settings, engine.readers, engine)


@contextlib.contextmanager
def reading(paths: Paths, on_wait: Callable[[lock.Holder], None]) -> Iterator[Runtime]:
    """Takes no lock, unless the archive is of an older format and must be migrated first."""
    context = Runtime(paths, config.load(paths.config), Readers(partial(_connect, paths, on_wait)))
    with contextlib.closing(context):
        yield context


def _connect(paths: Paths, on_wait: Callable[[lock.Holder], None]) -> Database:
    if paths.archive.exists() and database.stored_version(paths.archive) == database.VERSION:
        db = database.open_for_reading(paths.archive)
        # Newer tombstones, as after restoring a backup, must be applied first. A lock holder does that itself.
        if tombstones.is_mirrored(db, paths.tombstones) or lock.holder(paths):
            return db
        db.close()
    from omwatch.engine import upkeep
    from omwatch.search import index

    if not paths.archive.exists():
        empty = database.in_memory()
        upkeep.prepare(empty, paths)
        return empty
    with (
        lock.hold(paths, "command", on_wait),
        contextlib.closing(database.open_for_writing(paths.archive)) as db,
    ):
        upkeep.prepare(db, paths)
        with database.transaction(db):
            while index.work_off(db):
                pass
    return database.open_for_reading(paths.archive)

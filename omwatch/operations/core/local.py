"""A runtime in a command's own process, when there is no daemon to ask."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Iterator
from functools import partial

from omwatch.operations.core import version
from omwatch.operations.core.runtime import Runtime
from omwatch.paths import Paths
from omwatch.privacy import tombstones
from omwatch.store import database
from omwatch.store.database import Database
from omwatch.store.pool import ReaderPool
from omwatch.system import last_config, lock, manifest
from omwatch.system.policy import refuse_laxer_config
from omwatch.system.threads import Threads


@contextlib.contextmanager
def writing(paths: Paths, on_wait: Callable[[lock.Holder], None]) -> Iterator[Runtime]:
    from omwatch.daemon.engine import Engine

    logging.getLogger("omwatch").addHandler(logging.NullHandler())  # results say all that the log would
    settings = last_config.load(paths)
    with lock.hold(paths, "command", on_wait):
        refuse_laxer_config(paths, manifest.read(paths))
        with Engine(paths, settings, Threads(), in_command=True) as engine:
            yield Runtime(paths, settings, engine.readers, engine)


@contextlib.contextmanager
def reading(paths: Paths, on_wait: Callable[[lock.Holder], None]) -> Iterator[Runtime]:
    """Takes no lock, unless the archive must be migrated or has tombstones to apply."""
    runtime = Runtime(paths, last_config.load(paths), ReaderPool(partial(_connect, paths, on_wait)))
    with contextlib.closing(runtime):
        yield runtime


def _connect(paths: Paths, on_wait: Callable[[lock.Holder], None]) -> Database:
    if not paths.archive.exists():
        from omwatch.daemon import followers

        followers.prepare(empty := database.EmptyArchive(paths.archive))
        return empty
    if database.stored_version(paths.archive) == database.VERSION:
        db = database.open_for_reading(paths.archive)
        # Whoever holds the lock applies new tombstones itself.
        if tombstones.is_mirrored(db, paths.tombstones) or lock.holder(paths):
            return db
        db.close()
    if mismatch := version.mismatch(paths):  # that daemon holds the lock, and will not migrate the archive
        raise mismatch
    with writing(paths, on_wait) as runtime:
        runtime.engine.prepare_for_reading()
    return database.open_for_reading(paths.archive)

"""Tell whether a miss is certain, or sessions are still unread."""

from __future__ import annotations

from omwatch.daemon import discovery
from omwatch.operations.core.runtime import Runtime
from omwatch.search import index
from omwatch.store import ledgers
from omwatch.store.database import Database


def is_caught_up(runtime: Runtime, db: Database, thorough: bool) -> bool:
    """Whether the archive is current.

    Where no watcher sees every append, `thorough` stats every ledger, so ask for it only after a miss.
    """
    engine = runtime.running
    if not index.is_complete(db) or (engine and engine.is_behind()):
        return False
    if not thorough or (engine and engine.sees_every_append):
        return True
    roots = discovery.roots(runtime.paths, runtime.config)
    return not any(discovery.survey(roots, ledgers.stamps(db, runtime.policy)).changed.values())

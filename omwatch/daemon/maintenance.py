"""The work that the writer does when no session is waiting: background migrations, and the search index."""

from __future__ import annotations

from omwatch.search import index
from omwatch.store import background, upgrades
from omwatch.store.database import Database

MIGRATIONS = (upgrades.OLD_INDEX, upgrades.POSITIONS)


def has_work(db: Database) -> bool:
    return any(background.is_pending(db, migration.name) for migration in MIGRATIONS) or index.has_work(db)


def run_step(db: Database) -> bool:
    """Do one small piece of work. Returns False if there was none."""
    return background.run_step(db, MIGRATIONS) or index.run_step(db)

"""The work that the writer does when no session file is waiting: background migrations, then the search index."""

from __future__ import annotations

from omwatch.search import indexes
from omwatch.store import background
from omwatch.store.background import BackgroundMigration
from omwatch.store.database import Database

MIGRATIONS: tuple[BackgroundMigration, ...] = ()
"""Pending migrations run in this order."""


def has_work(db: Database) -> bool:
    return any(background.is_pending(db, migration.name) for migration in MIGRATIONS) or indexes.has_work(db)


def run_step(db: Database) -> bool:
    """Do one small piece of work. Returns False if there was none."""
    return background.run_step(db, MIGRATIONS) or indexes.work_off(db)

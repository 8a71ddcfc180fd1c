"""Migrations that take too long to run while the archive is being opened.

A schema migration schedules one by storing the flag `migration:NAME` with the value 0. The writer then runs it in
small steps whenever no session file is waiting. Each step commits its cursor together with its rows, so after a
kill or a full disk the migration continues where it stopped.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from omwatch.store import metadata
from omwatch.store.database import Database


class BackgroundMigration(NamedTuple):
    name: str
    step: Callable[[Database, int], int | None]
    """Migrates a few rows from the given cursor on. Returns the next cursor, or None when no rows are left."""


def is_pending(db: Database, name: str) -> bool:
    return metadata.get(db, _flag(name)) is not None


def run_step(db: Database, migrations: Iterable[BackgroundMigration]) -> bool:
    """Advance the first pending migration by one step. Returns False if none is pending."""
    for migration in migrations:
        if (cursor := metadata.get(db, _flag(migration.name))) is not None:
            next_cursor = migration.step(db, int(cursor))
            metadata.put(db, _flag(migration.name), None if next_cursor is None else str(next_cursor))
            return True
    return False


def _flag(name: str) -> str:
    return f"migration:{name}"

"""Bringing an archive up to the current version. `PRAGMA user_version` counts the migrations applied."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator

from omwatch.archive import memories, projects
from omwatch.archive.database import MIGRATIONS, VERSION, Database, transaction, version_of


def migrate(db: Database) -> None:
    """Apply all missing migrations in one transaction, so that a crash leaves the old version whole."""
    if (version := version_of(db)) == VERSION:
        return
    with transaction(db):
        for script in MIGRATIONS[version:]:
            for statement in _statements(script.read_text()):
                db.execute(statement)
        if version == 0:
            _adopt_bridge_rows(db)
        db.execute(f"PRAGMA user_version = {VERSION}")


def _statements(script: str) -> Iterator[str]:
    # `executescript` would commit first.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


def _adopt_bridge_rows(db: Database) -> None:
    if "observation_status" not in [column[1] for column in db.execute("PRAGMA table_info(occurrences)")]:
        db.execute(
            """ALTER TABLE occurrences
               ADD COLUMN observation_status TEXT CHECK (observation_status IN ('active', 'dropped'))"""
        )
    for project_id in projects.adopt_all(db):
        memories.refresh_all(db, project_id)

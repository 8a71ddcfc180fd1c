"""Bringing an archive up to the current version. `PRAGMA user_version` counts the migrations applied."""

from __future__ import annotations

from omwatch.store import background, ledgers, memories, projects, upgrades
from omwatch.store.database import MIGRATIONS, VERSION, Database, transaction, value, version_of


def migrate(db: Database) -> None:
    """Apply all missing migrations in one transaction, so that a crash leaves the old version whole."""
    if (version := version_of(db)) == VERSION:
        return
    with transaction(db):
        for script in MIGRATIONS[version:]:
            db.execute(script.read_text())
        if version == 0:
            _adopt_bridge_rows(db)
        if version < 5:  # the old index is empty, so it can go at once
            while background.run_step(db, [upgrades.OLD_INDEX]):
                pass
        if version < 7:
            ledgers.fill_in_names_and_ages(db)
        db.execute(f"PRAGMA user_version = {VERSION}")


def is_from_before_repositories(db: Database) -> bool:
    """Whether release 0.1 or the bridge wrote it."""
    return version_of(db) < 7 and bool(value(db, "SELECT 1 FROM sqlite_master WHERE name = 'projects'"))


def _adopt_bridge_rows(db: Database) -> None:
    if "observation_status" not in [column[1] for column in db.execute("PRAGMA table_info(occurrences)")]:
        db.execute(
            """ALTER TABLE occurrences
               ADD COLUMN observation_status TEXT CHECK (observation_status IN ('active', 'dropped'))"""
        )
    for project_id in projects.adopt_all(db):
        memories.refresh_all(db, project_id)

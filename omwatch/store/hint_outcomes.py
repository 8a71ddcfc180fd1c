"""The hints that were given, and what came of each. `hints.trials` says what the rows mean."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from omwatch.store.database import Database, all_rows, value

Row = tuple[Any, ...]
"""The fields of a `hints.trials.Trial`, in order."""


def save(db: Database, rows: Iterable[Row]) -> None:
    """One that has its outcome never changes."""
    db.executemany(
        """INSERT INTO trials VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
           ON CONFLICT DO UPDATE SET (outcome, setbacks, successes, tool) = (?6, ?7, ?8, ?9) WHERE outcome IS NULL""",
        rows,
    )


def open_in(db: Database, session_id: str) -> list[Row]:
    return all_rows(db, "SELECT * FROM trials WHERE session_id = ? AND outcome IS NULL", (session_id,))


def of_memory(db: Database, memory_id: str) -> list[Row]:
    """The oldest first, and of two copies the one with an outcome last."""
    query = "SELECT * FROM trials WHERE memory_id = ? ORDER BY given_at, outcome IS NOT NULL"
    return all_rows(db, query, (memory_id,))


def ended(db: Database) -> list[Row]:
    return all_rows(db, "SELECT * FROM trials WHERE outcome IS NOT NULL")


def was_given(db: Database, memory_id: str, session_id: str) -> bool:
    query = "SELECT 1 FROM trials WHERE memory_id = ? AND session_id = ?"
    return bool(value(db, query, (memory_id, session_id)))

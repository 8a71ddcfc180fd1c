"""Single facts about the archive as a whole, such as a chore that must be finished after a crash."""

from __future__ import annotations

from omwatch.store.database import Database


def get(db: Database, name: str) -> str | None:
    row = db.execute("SELECT value FROM flags WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else None


def put(db: Database, name: str, value: str | None) -> None:
    if value is None:
        db.execute("DELETE FROM flags WHERE name = ?", (name,))
    else:
        db.execute("INSERT OR REPLACE INTO flags VALUES (?, ?)", (name, value))

"""Reading the whole archive to check that it is intact."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
from pathlib import Path

import apsw

from omwatch.store import database
from omwatch.store.database import Database

_SHOWN = 5


def structural_faults(db: Database) -> list[str]:
    faults = [line for (line,) in db.execute(f"PRAGMA integrity_check({_SHOWN})") if line != "ok"]
    dangling = itertools.islice(db.execute("PRAGMA foreign_key_check"), _SHOWN)
    return faults + [f"row {rowid} of {table} has no {parent}" for table, rowid, parent, _ in dangling]


def altered_evidence(db: Database) -> list[str]:
    """The entries whose bytes no longer have the hash that they were stored with."""
    return [f"entry {entry_id} of session {session_id}" for _, session_id, entry_id in _altered(db)]


def drop_altered_evidence(db: Database) -> None:
    db.executemany("DELETE FROM evidence_entries WHERE rowid = ?", [row[:1] for row in _altered(db)])


def _altered(db: Database) -> list[tuple[int, str, str]]:
    rows = db.execute(
        "SELECT rowid, session_id, source_entry_id, CAST(entry_json AS BLOB), content_hash FROM evidence_entries"
    )
    return [
        (rowid, session_id, entry_id)
        for rowid, session_id, entry_id, line, digest in rows
        if hashlib.sha256(line).hexdigest() != digest
    ]


def is_sound(path: Path) -> bool:
    """Reads the whole file, on a connection of its own so that no cached page hides damage."""
    try:
        with contextlib.closing(database.open_for_reading(path)) as db:
            has_evidence = database.value(db, "SELECT 1 FROM sqlite_master WHERE name = 'evidence_entries'")
            return database.value(db, "PRAGMA integrity_check(1)") == "ok" and not (
                has_evidence and altered_evidence(db)
            )
    except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeError):
        return False

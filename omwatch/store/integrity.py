"""Reading the whole archive to check that it is intact."""

from __future__ import annotations

import hashlib
import itertools

from omwatch.store.database import Database

_SHOWN = 5


def structural_faults(db: Database) -> list[str]:
    faults = [line for (line,) in db.execute(f"PRAGMA integrity_check({_SHOWN})") if line != "ok"]
    dangling = itertools.islice(db.execute("PRAGMA foreign_key_check"), _SHOWN)
    return faults + [f"row {rowid} of {table} has no {parent}" for table, rowid, parent, _ in dangling]


def altered_evidence(db: Database) -> list[str]:
    """The entries whose bytes no longer have the hash that they were stored with."""
    rows = db.execute(
        "SELECT session_id, source_entry_id, CAST(entry_json AS BLOB), content_hash FROM evidence_entries"
    )
    return [
        f"entry {entry_id} of session {session_id}"
        for session_id, entry_id, line, digest in rows
        if hashlib.sha256(line).hexdigest() != digest
    ]

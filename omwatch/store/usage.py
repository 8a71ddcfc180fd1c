"""What each kind of thing takes in the archive.

Only reading every page tells, which takes seconds for a large archive. So the answer is kept in a file, and stands
until the archive has grown or shrunk by a few percent.
"""

from __future__ import annotations

import contextlib
import json
from pathlib import Path

from omwatch.paths import write_atomically
from omwatch.store.database import Database, value
from omwatch.system.text import read_json

_ALWAYS_MEASURED = 4 << 20
_QUICK = 100 << 20
_DRIFT = 0.03
_KINDS = {
    "search_index": ("search", "memory_", "unindexed"),
    "vectors": ("vectors", "passage_vectors"),
    "conversation": ("passage", "messages", "sessions", "strands", "touches", "added_lines", "activity"),
    "evidence": ("evidence_entries", "occurrence_evidence"),
    "memories": ("occurrences", "memories", "standings", "marks"),
    "bookkeeping": ("",),
}
"""The kind of each table, by the start of its name. The first match decides."""


def by_kind(db: Database, file: Path, quickly: bool) -> dict[str, int] | None:
    """The size of each kind in bytes. None if it would have to be measured, and that cannot be done `quickly`."""
    size = value(db, "PRAGMA page_count") * value(db, "PRAGMA page_size")
    if size <= _ALWAYS_MEASURED:
        return _measure(db, size)
    known = {kind: count for kind, count in read_json(file).items() if type(count) is int}
    if known.keys() == {*_KINDS, "free"} and abs(sum(known.values()) - size) <= _DRIFT * size:
        return known
    if quickly and size > _QUICK:
        return None
    measured = _measure(db, size)
    with contextlib.suppress(OSError):
        write_atomically(file, json.dumps(measured).encode())
    return measured


def _measure(db: Database, size: int) -> dict[str, int]:
    found = dict.fromkeys(_KINDS, 0)
    for table, used in db.execute(
        "SELECT tbl_name, pgsize FROM dbstat JOIN sqlite_schema USING (name) WHERE aggregate = TRUE"
    ):
        found[next(kind for kind, starts in _KINDS.items() if table.startswith(starts))] += used
    free = value(db, "PRAGMA freelist_count") * value(db, "PRAGMA page_size")
    return found | {"bookkeeping": size - free - sum(found.values()) + found["bookkeeping"], "free": free}

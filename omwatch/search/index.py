"""Keeping the index level with the archive. Every function runs inside the writer's transaction.

A new occurrence is indexed in the transaction that archives it. Only a rebuild leaves a backlog.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from omwatch.archive import flags
from omwatch.archive.database import Database, array, value
from omwatch.archive.ledgers import Session
from omwatch.search import documents

_VERSION = "1"  # raise it when documents or masking change, and every index is rebuilt
_INDEXED_UP_TO = "indexed_up_to"
_BATCH = 100


def prepare(db: Database) -> None:
    """Start the index afresh if it is new, is of another version, or may hold something that was forgotten."""
    if flags.get(db, flags.INDEX_VERSION) == _VERSION:
        return
    # Deleting rows would leave their tokens in FTS5's pages. This drops the pages.
    db.execute("INSERT INTO search (search) VALUES ('delete-all')")
    db.execute("DELETE FROM search_projects")
    db.execute("DELETE FROM unindexed")
    db.execute("INSERT INTO unindexed SELECT occurrence_id FROM occurrences")
    flags.put(
        db,
        _INDEXED_UP_TO,
        str(value(db, "SELECT coalesce(max(occurrence_id), 0) FROM unindexed")),
    )
    flags.put(db, flags.INDEX_VERSION, _VERSION)


def add_new(db: Database) -> None:
    query = "SELECT occurrence_id FROM occurrences WHERE occurrence_id > ? ORDER BY 1"
    if new := [id for (id,) in db.execute(query, (int(flags.get(db, _INDEXED_UP_TO) or 0),))]:
        _add(db, new, revised=False)
        db.execute("DELETE FROM unindexed WHERE occurrence_id >= ?", (new[0],))
        flags.put(db, _INDEXED_UP_TO, str(new[-1]))


def work_off(db: Database, session: Session | None = None) -> bool:
    """Index one batch of the backlog, newest first, or of one session's part. Returns whether there was any."""
    if not has_backlog(db):
        return False
    if session is None:
        rows = db.execute("SELECT occurrence_id FROM unindexed ORDER BY 1 DESC LIMIT ?", (_BATCH,))
    else:
        rows = db.execute(
            """SELECT occurrence_id FROM occurrences
               WHERE project_id = ? AND session_id = ? AND occurrence_id IN unindexed LIMIT ?""",
            (session.project_id, session.id, _BATCH),
        )
    batch = [id for (id,) in rows]
    _add(db, batch, revised=True)
    db.execute(
        "DELETE FROM unindexed WHERE occurrence_id IN (SELECT value FROM json_each(?))", (array(batch),)
    )
    return bool(batch)


def has_backlog(db: Database) -> bool:
    return db.execute("SELECT 1 FROM unindexed").fetchone() is not None


def is_caught_up(db: Database) -> bool:
    return flags.get(db, flags.INDEX_VERSION) == _VERSION and not has_backlog(db)


def _add(db: Database, occurrence_ids: Collection[int], revised: bool) -> None:
    found = list(documents.for_occurrences(db, occurrence_ids))
    numbers = {}
    for project_id, count in Counter(each.project_id for each in found).items():
        [(numbers[project_id],)] = db.execute(
            """INSERT INTO search_projects (project_id, documents) VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET documents = documents + ?2 RETURNING number""",
            (project_id, count),
        )
    rows = []
    for each in found:
        first = documents.rowid(numbers[each.project_id], each.occurrence_id)
        if rowid := _unused_revision(db, first) if revised else first:
            rows.append((rowid, each.text, each.sources, each.dates))
    db.executemany("INSERT INTO search (rowid, text, sources, dates) VALUES (?, ?, ?, ?)", sorted(rows))


def _unused_revision(db: Database, first: int) -> int | None:
    rowids = range(first, first + (1 << documents.REVISION_BITS))
    used = value(db, "SELECT count(*) FROM search WHERE rowid BETWEEN ? AND ?", (first, rowids[-1]))
    return rowids[used] if used < len(rowids) else None

"""Standings that came from a backup. Of the copies of a session, the one that goes furthest decides them.

A ledger here leaves such a standing alone until its file is as long as the copy that the backup had read.
"""

from __future__ import annotations

from omwatch.model.status import OccurrenceStatus, shared
from omwatch.store import ledgers
from omwatch.store.database import Database, all_rows, array
from omwatch.store.ledgers import ReadState, SessionKey


def own_extent(db: Database, session: SessionKey) -> int:
    """How many bytes of the session this archive has read by itself."""
    extents = [0]
    for ledger in ledgers.of_session(db, session):
        if ledger.state is ReadState.READING:
            extents.append(ledger.progress)
        elif ledger.state in (ReadState.READ, ReadState.GONE):
            extents.append(ledger.extent)
    return max(extents)


def extents(db: Database, session: SessionKey) -> dict[int, int]:
    """How far the session had been read when each restored standing was decided, by occurrence id."""
    return dict(
        all_rows(
            db, "SELECT occurrence_id, extent FROM restored_standings WHERE session_id = ?", (session.id,)
        )
    )


def merged(
    old: OccurrenceStatus, old_extent: int | None, own: int, new: OccurrenceStatus, extent: int
) -> OccurrenceStatus | None:
    """The standing to store for a backup's, or None to keep the old one. `old_extent` is None if a ledger set that."""
    known_extent = own if old_extent is None else old_extent
    if extent > known_extent:
        return new
    is_tie = extent == known_extent and (old_extent is not None or not own)
    return shared(new, old) if is_tie and shared(new, old) != old else None


def put(
    db: Database, occurrence_id: int, session: SessionKey, standing: OccurrenceStatus, extent: int
) -> None:
    db.execute(
        "INSERT OR REPLACE INTO restored_standings VALUES (?, ?, ?)", (occurrence_id, session.id, extent)
    )
    if standing == OccurrenceStatus():
        db.execute("DELETE FROM standings WHERE occurrence_id = ?", (occurrence_id,))
    else:
        db.execute("INSERT OR REPLACE INTO standings VALUES (?, ?, ?)", (occurrence_id, *standing))
    db.execute(
        """UPDATE occurrences SET observation_status = ?2
           WHERE occurrence_id = ?1 AND kind = 'observation' AND coalesce(observation_status, 'active') != ?2""",
        (occurrence_id, "active" if standing.dropped_at is None else "dropped"),
    )


def release(db: Database, session: SessionKey, extent: int) -> set[str]:
    """Hand back to a file of that size those that it has caught up with. Returns the ids of their memories."""
    rows = all_rows(
        db,
        """SELECT occurrence_id, memory_id FROM restored_standings r CROSS JOIN occurrences USING (occurrence_id)
           WHERE r.session_id = ? AND extent <= ? AND project_id = ?""",
        (session.id, extent, session.project_id),
    )
    if rows:
        query = "DELETE FROM restored_standings WHERE occurrence_id IN (SELECT value FROM json_each(?))"
        db.execute(query, (array(id for id, _ in rows),))
    return {memory_id for _, memory_id in rows}

"""The background migrations. `background.py` runs them."""

from __future__ import annotations

from omwatch.model.message import next_position
from omwatch.store.background import BackgroundMigration
from omwatch.store.database import Database, all_rows, value

_OLD_INDEX_TABLES = ("search_next", "search", "search_documents", "search_removals", "search_projects")


def _drop_old_index(db: Database, cursor: int) -> int | None:
    """Memories used to have an index of their own. Its pages are overwritten, so each table is a step."""
    db.execute(f"DROP TABLE IF EXISTS {_OLD_INDEX_TABLES[cursor]}")
    return cursor + 1 if cursor + 1 < len(_OLD_INDEX_TABLES) else None


def _assign_positions(db: Database, after_ledger: int) -> int | None:
    """Messages used to be ordered by time. Those whose file is gone stay so, since nothing else is known of them."""
    if (
        ledger_id := value(db, "SELECT min(ledger_id) FROM ledgers WHERE ledger_id > ?", (after_ledger,))
    ) is None:
        return None
    rows = all_rows(
        db,
        """SELECT message, coalesce(time, position), position FROM ledgers
           CROSS JOIN sessions USING (session_id, project_id) CROSS JOIN entries USING (ledger_id)
           CROSS JOIN messages ON session = sessions.number AND messages.entry_id = entries.entry_id
           WHERE ledger_id = ? AND position != '' ORDER BY entries.number""",
        (ledger_id,),
    )
    position = ""
    for message, time, stored in rows:
        if (position := max(stored, next_position(position, time))) != stored:
            db.execute(
                "UPDATE messages SET position = ?, time = ? WHERE message = ?", (position, time, message)
            )
    db.execute(
        "UPDATE ledgers SET last_position = max(last_position, ?) WHERE ledger_id = ?", (position, ledger_id)
    )
    return int(ledger_id)


OLD_INDEX = BackgroundMigration("old_index", _drop_old_index)
POSITIONS = BackgroundMigration("positions", _assign_positions)

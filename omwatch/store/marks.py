"""Where each memory is recorded and dropped in a ledger's tree, and the standings that follow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from operator import itemgetter
from typing import NamedTuple

from omwatch.model.status import OccurrenceStatus, shared, standing_of
from omwatch.model.tree import Spans, Tree, TreePosition
from omwatch.store.database import Database, all_rows, array
from omwatch.store.ledgers import SessionKey

_PLAIN = OccurrenceStatus()


class Mark(NamedTuple):
    memory_id: str
    run: int
    number: int
    occurrence_id: int = 0
    dropped_at: str | None = None


def add(db: Database, ledger_id: int, marks: list[Mark]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?, ?, ?)", [(ledger_id, *mark) for mark in marks]
    )


def inherit(db: Database, ledger_id: int, session: SessionKey) -> None:
    """Put a session's active occurrences at the root of a ledger that lost its beginning, where drops reach them."""
    db.execute(
        """INSERT OR IGNORE INTO marks
           SELECT ?, memory_id, 0, 0, occurrence_id, NULL FROM occurrences LEFT JOIN standings s USING (occurrence_id)
           WHERE project_id = ? AND session_id = ? AND s.occurrence_id IS NULL AND observation_status = 'active'""",
        (ledger_id, session.project_id, session.id),
    )


def ids_within(db: Database, ledger_id: int, spans: Spans) -> set[str]:
    query = "SELECT memory_id FROM marks WHERE ledger_id = ? AND run = ? AND number BETWEEN ? AND ?"
    return {row[0] for run, span in spans.items() for row in db.execute(query, (ledger_id, run, *span))}


def all_ids(db: Database, ledger_id: int) -> set[str]:
    return {row[0] for row in db.execute("SELECT memory_id FROM marks WHERE ledger_id = ?", (ledger_id,))}


def settle(db: Database, trees: Mapping[int, Tree], memory_ids: Collection[str]) -> None:
    """Store how these memories' occurrences stand in one session, given the tree of each of its files."""
    standings: dict[int, OccurrenceStatus] = {}
    for ledger_id, tree in trees.items():
        for occurrence_id, standing in _standings(db, ledger_id, tree, memory_ids):
            known = standings.get(occurrence_id)
            standings[occurrence_id] = shared(known, standing) if known else standing
    rows = all_rows(
        db,
        """SELECT o.occurrence_id, kind = 'observation', observation_status, s.off_branch, s.dropped_at
            FROM occurrences o LEFT JOIN standings s USING (occurrence_id)
            WHERE o.occurrence_id IN (SELECT value FROM json_each(?))
              AND o.occurrence_id NOT IN (SELECT occurrence_id FROM restored_standings)""",
        (array(standings),),
    )
    for occurrence_id, is_observation, status, off_branch, dropped_at in rows:
        standing = standings[occurrence_id]
        if standing == _PLAIN and off_branch is not None:
            db.execute("DELETE FROM standings WHERE occurrence_id = ?", (occurrence_id,))
        elif standing != OccurrenceStatus(bool(off_branch), dropped_at):
            db.execute("INSERT OR REPLACE INTO standings VALUES (?, ?, ?)", (occurrence_id, *standing))
        if is_observation and status != (wanted := "active" if standing.dropped_at is None else "dropped"):
            db.execute(
                "UPDATE occurrences SET observation_status = ? WHERE occurrence_id = ?",
                (wanted, occurrence_id),
            )


def _standings(
    db: Database, ledger_id: int, tree: Tree, memory_ids: Collection[str]
) -> Iterator[tuple[int, OccurrenceStatus]]:
    rows = all_rows(
        db,
        """SELECT memory_id, run, number, occurrence_id, dropped_at FROM marks
           WHERE ledger_id = ? AND memory_id IN (SELECT value FROM json_each(?))""",
        (ledger_id, array(memory_ids)),
    )
    drops = defaultdict(list)
    for memory_id, run, number, occurrence_id, dropped_at in rows:
        if not occurrence_id:
            drops[memory_id].append((TreePosition(run, number), dropped_at))
    # In this order, an occurrence's own place replaces the root that `inherit` gave it.
    places = {
        row[3]: (row[0], TreePosition(row[1], row[2])) for row in sorted(rows, key=itemgetter(2)) if row[3]
    }
    for occurrence_id, (memory_id, place) in places.items():
        yield occurrence_id, standing_of(tree, place, drops.get(memory_id, ()))


def erase(db: Database, session_id: str, memory_id: str, occurrence_id: int) -> None:
    db.execute(
        """DELETE FROM marks WHERE ledger_id IN (SELECT ledger_id FROM ledgers WHERE session_id = ?)
                               AND memory_id = ? AND occurrence_id = ?""",
        (session_id, memory_id, occurrence_id),
    )
    db.execute("DELETE FROM standings WHERE occurrence_id = ?", (occurrence_id,))
    db.execute("DELETE FROM restored_standings WHERE occurrence_id = ?", (occurrence_id,))

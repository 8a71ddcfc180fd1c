"""Where each entry is in its file and in its ledger's tree. No text is kept here."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable
from typing import NamedTuple

from omwatch.model.tree import Run, Tree, TreePosition
from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.ledgers import SessionKey


class EntryLocation(NamedTuple):
    run: int
    number: int
    offset: int
    length: int
    is_source: bool
    is_off: bool
    exchange: int = 0

    @property
    def place(self) -> TreePosition:
        return TreePosition(self.run, self.number)


def load_tree(db: Database, ledger_id: int, leaf: TreePosition) -> Tree:
    rows = db.execute(
        "SELECT run, parent_run, parent_number, tip FROM runs WHERE ledger_id = ?", (ledger_id,)
    )
    return Tree({run: Run(TreePosition(above, number), tip) for run, above, number, tip in rows}, leaf)


def clear(db: Database, ledger_id: int) -> None:
    db.execute(
        "INSERT OR IGNORE INTO withheld SELECT ledger_id, entry_id FROM entries WHERE ledger_id = ? AND is_off",
        (ledger_id,),
    )
    for table in ("entries", "runs", "marks", "awaited", "compactions", "calls"):
        db.execute(f"DELETE FROM {table} WHERE ledger_id = ?", (ledger_id,))


def slots(db: Database, ledger_id: int, entry_ids: Iterable[str]) -> dict[str, EntryLocation]:
    rows = db.execute(
        """SELECT entry_id, run, number, offset, length, is_source, is_off, exchange FROM entries
           WHERE ledger_id = ? AND entry_id IN (SELECT value FROM json_each(?))""",
        (ledger_id, array(entry_ids)),
    )
    return {entry_id: EntryLocation(*slot) for entry_id, *slot in rows}


def add(db: Database, ledger_id: int, new: Iterable[tuple[str, EntryLocation]]) -> None:
    db.executemany(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(ledger_id, entry_id, *slot) for entry_id, slot in new],
    )


def comes_after(db: Database, session_id: str, entry_id: str, other_id: str) -> bool:
    """Whether one of the session's files has both entries, the other one first."""
    query = """SELECT 1 FROM ledgers l
               JOIN entries one ON one.ledger_id = l.ledger_id AND one.entry_id = ?2
               JOIN entries other ON other.ledger_id = l.ledger_id AND other.entry_id = ?3
               WHERE l.session_id = ?1 AND one.number > other.number"""
    return bool(value(db, query, (session_id, entry_id, other_id)))


def save_runs(db: Database, ledger_id: int, tree: Tree, names: Iterable[int]) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?)",
        [(ledger_id, name, *tree.runs[name].parent, tree.runs[name].tip) for name in names],
    )


def withhold(db: Database, ledger_id: int, id: str) -> None:
    db.execute("INSERT OR IGNORE INTO withheld VALUES (?, ?)", (ledger_id, id))


def off_ids(db: Database, ledger_id: int) -> list[str]:
    """The ids of all entries for which `any_off` is true."""
    query = """SELECT id FROM withheld WHERE ledger_id = ?1
               UNION SELECT entry_id FROM entries WHERE ledger_id = ?1 AND is_off"""
    return [id for (id,) in db.execute(query, (ledger_id,))]


def any_off(db: Database, ledger_id: int, ids: Iterable[str]) -> bool:
    """Whether the off switch covered any of these entries or observations, now or before a rewrite."""
    query = """SELECT 1 FROM json_each(?2) cited
               WHERE EXISTS (SELECT 1 FROM withheld WHERE ledger_id = ?1 AND id = cited.value)
                  OR EXISTS (SELECT 1 FROM entries WHERE ledger_id = ?1 AND entry_id = cited.value AND is_off)"""
    return bool(value(db, query, (ledger_id, array(ids))))


def await_ids(db: Database, ledger_id: int, entry_id: str, cited_ids: Iterable[str]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO awaited VALUES (?, ?, ?)",
        [(ledger_id, cited, entry_id) for cited in cited_ids],
    )


def take_awaiting(db: Database, ledger_id: int, arrived_ids: Iterable[str]) -> set[str]:
    """The ids of the record entries that cite any of these and came before them."""
    if not value(db, "SELECT 1 FROM awaited WHERE ledger_id = ?", (ledger_id,)):
        return set()
    rows = db.execute(
        "DELETE FROM awaited WHERE ledger_id = ? AND cited_id IN (SELECT value FROM json_each(?)) RETURNING entry_id",
        (ledger_id, array(arrived_ids)),
    )
    return {entry_id for (entry_id,) in rows}


def note_compaction(db: Database, ledger_id: int, place: TreePosition, first_kept: int) -> None:
    db.execute(
        "INSERT OR IGNORE INTO compactions VALUES (?, ?, ?, ?)",
        (ledger_id, place.number, place.run, first_kept),
    )


def in_context(db: Database, ledger_id: int, leaf: TreePosition) -> tuple[list[str], bool]:
    """The ids of the entries on the path to the leaf since its last compaction, and whether there was one."""
    tree = load_tree(db, ledger_id, leaf)
    cuts = all_rows(
        db, "SELECT run, number, first_kept FROM compactions WHERE ledger_id = ? ORDER BY 2", (ledger_id,)
    )
    first = [
        0,
        *(first_kept for run, number, first_kept in cuts if tree.on_path(TreePosition(run, number), leaf)),
    ][-1]
    rows = db.execute(
        "SELECT entry_id, run, number FROM entries WHERE ledger_id = ? AND number >= ?", (ledger_id, first)
    )
    return [
        entry_id for entry_id, run, number in rows if tree.on_path(TreePosition(run, number), leaf)
    ], first > 0


def messages_from(db: Database, ledger_id: int, session_number: int, lowest: int) -> dict[str, TreePosition]:
    """The entries from this number on that have a message. They are sought from the end, where most changes are."""
    rows = db.execute(
        """SELECT entry_id, run, number FROM messages CROSS JOIN entries USING (entry_id)
           WHERE session = ? AND ledger_id = ? ORDER BY position DESC, message DESC""",
        (session_number, ledger_id),
    )
    with contextlib.closing(rows):
        return {
            id: TreePosition(run, number)
            for id, run, number in itertools.takewhile(lambda row: row[2] >= lowest, rows)
        }


def note_call(db: Database, ledger_id: int, call_id: str, purposes: Iterable[str]) -> None:
    db.execute(
        "INSERT OR REPLACE INTO calls VALUES (?, ?, ?)", (ledger_id, call_id, ",".join(sorted(purposes)))
    )


def calls(db: Database, ledger_id: int, call_ids: Iterable[str]) -> dict[str, frozenset[str]]:
    """The purposes of those of these calls that have any."""
    query = "SELECT call_id, purposes FROM calls WHERE ledger_id = ? AND call_id IN (SELECT value FROM json_each(?))"
    rows = db.execute(query, (ledger_id, array(call_ids)))
    return {call_id: frozenset(purposes.split(",")) for call_id, purposes in rows if purposes}


def compacted_at(db: Database, ledger_id: int, after: int, up_to: int) -> list[int]:
    """The numbers of the entries at which the context was cut."""
    query = "SELECT number FROM compactions WHERE ledger_id = ? AND number > ? AND number <= ?"
    return [number for (number,) in db.execute(query, (ledger_id, after, up_to))]


def count_off(db: Database, ledger_id: int, after: int, before: int) -> int:
    """Count the off messages between two entries' numbers."""
    query = """SELECT count(*) FROM entries INDEXED BY entries_off_idx
               WHERE ledger_id = ? AND is_off AND number > ? AND number < ? AND is_source"""
    return int(value(db, query, (ledger_id, after, before)))


def leading_to(db: Database, ledger_id: int, place: TreePosition, limit: int) -> list[str]:
    """The ids of the entry there and of those before it in its run, the nearest first."""
    query = "SELECT entry_id FROM entries WHERE ledger_id = ? AND run = ? AND number <= ? ORDER BY number DESC LIMIT ?"
    return [id for (id,) in db.execute(query, (ledger_id, *place, limit))]


def own_calls_in(db: Database, session: SessionKey) -> set[str]:
    query = """SELECT call_id FROM calls WHERE instr(purposes, 'own')
               AND ledger_id IN (SELECT ledger_id FROM ledgers WHERE session_id = ? AND project_id = ?)"""
    return {call_id for (call_id,) in db.execute(query, (session.id, session.project_id))}

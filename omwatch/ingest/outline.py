"""The stored outline of one ledger: where each entry is in the file and in the tree, without its text."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from omwatch.archive.database import Database, array
from omwatch.archive.ledgers import Ledger
from omwatch.ledger import pi
from omwatch.ledger.entry import Entry
from omwatch.ledger.file import LedgerFile
from omwatch.ledger.tree import ROOT, Place, Run, Tree
from omwatch.retention.forks import Ancestry


class Rewritten(Exception):
    """An entry is no longer where the outline says."""


class Slot(NamedTuple):
    run: int
    number: int
    offset: int
    length: int
    is_source: bool
    is_off: bool

    @property
    def place(self) -> Place:
        return Place(self.run, self.number)


def load_tree(db: Database, ledger_id: int, leaf: Place) -> Tree:
    rows = db.execute(
        "SELECT run, parent_run, parent_number, tip FROM runs WHERE ledger_id = ?", (ledger_id,)
    )
    return Tree({run: Run(Place(above, number), tip) for run, above, number, tip in rows}, leaf)


def clear(db: Database, ledger_id: int) -> None:
    db.execute(
        "INSERT OR IGNORE INTO withheld SELECT ledger_id, entry_id FROM entries WHERE ledger_id = ? AND is_off",
        (ledger_id,),
    )
    for table in ("entries", "runs", "marks", "awaited"):
        db.execute(f"DELETE FROM {table} WHERE ledger_id = ?", (ledger_id,))


class Outline:
    def __init__(
        self, db: Database, ledger: Ledger, tree: Tree, file: LedgerFile, ancestry: Ancestry
    ) -> None:
        self._db, self._ledger, self._file, self.ancestry = db, ledger, file, ancestry
        self.tree = tree
        self._slots: dict[str, Slot] = {}
        self._piece: dict[str, Entry] = {}

    def add(self, entries: list[Entry]) -> list[tuple[Entry, Slot]]:
        """Take in a piece of the file, and return the entries whose ids are new: the first with an id wins."""
        parents = [entry.parent_id for entry in entries]
        self._slots = self._stored({*(entry.id for entry in entries), *filter(None, parents)})
        self._piece = {}
        added = []
        for entry, parent_id in zip(entries, parents, strict=True):
            if entry.id not in self._slots:
                slot = self._slots[entry.id] = self._place(entry, parent_id)
                self._piece[entry.id] = entry
                added.append((entry, slot))
        self._db.executemany(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(self._ledger.id, entry.id, *slot) for entry, slot in added],
        )
        return added

    def _place(self, entry: Entry, parent_id: str | None) -> Slot:
        parent = self._slots.get(parent_id) if parent_id else None
        if parent:
            off = parent.is_off
        else:
            # A lost parent must not end an off span, so an orphan takes after the entry before it.
            off = parent_id is not None and (self._ledger.last_off or self.withholds([parent_id]))
        if entry.switch is not None:
            off = not entry.switch
        self._ledger.last_id, self._ledger.last_off = entry.id, off
        run, number = self.tree.append(parent.place if parent else ROOT)
        return Slot(run, number, entry.offset, len(entry.line), entry.is_source, off)

    def slots(self, entry_ids: Collection[str]) -> dict[str, Slot]:
        if unknown := [each for each in entry_ids if each not in self._slots]:
            self._slots |= self._stored(unknown)
        return {each: self._slots[each] for each in entry_ids if each in self._slots}

    def _stored(self, entry_ids: Iterable[str]) -> dict[str, Slot]:
        rows = self._db.execute(
            """SELECT entry_id, run, number, offset, length, is_source, is_off FROM entries
               WHERE ledger_id = ? AND entry_id IN (SELECT value FROM json_each(?))""",
            (self._ledger.id, array(entry_ids)),
        )
        return {entry_id: Slot(*slot) for entry_id, *slot in rows}

    def fetch(self, entry_id: str, slot: Slot) -> Entry:
        entry = self._piece.get(entry_id) or pi.maybe_entry(
            slot.offset, self._file.read(slot.offset, slot.length)
        )
        if entry is None or entry.id != entry_id:
            raise Rewritten
        return entry

    def save_runs(self, names: Iterable[int]) -> None:
        runs = self.tree.runs
        self._db.executemany(
            "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?)",
            [(self._ledger.id, name, *runs[name].parent, runs[name].tip) for name in names],
        )

    def withhold(self, id: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO withheld VALUES (?, ?)", (self._ledger.id, id))

    def withholds(self, ids: Collection[str]) -> bool:
        query = "SELECT 1 FROM withheld WHERE ledger_id = ? AND id IN (SELECT value FROM json_each(?))"
        own = ids and self._db.execute(query, (self._ledger.id, array(ids))).fetchone()
        return bool(own) or self.ancestry.withholds(ids)

    def await_ids(self, entry_id: str, cited_ids: Iterable[str]) -> None:
        self._db.executemany(
            "INSERT OR IGNORE INTO awaited VALUES (?, ?, ?)",
            [(self._ledger.id, cited, entry_id) for cited in cited_ids],
        )

    def take_awaiting(self, arrived_ids: Iterable[str]) -> list[Entry]:
        """The record entries that cite any of these ids and came before them, in file order."""
        if not self._db.execute("SELECT 1 FROM awaited WHERE ledger_id = ?", (self._ledger.id,)).fetchone():
            return []
        rows = self._db.execute(
            """DELETE FROM awaited WHERE ledger_id = ? AND cited_id IN (SELECT value FROM json_each(?))
               RETURNING entry_id""",
            (self._ledger.id, array(arrived_ids)),
        )
        slots = self.slots({entry_id for (entry_id,) in rows})
        return [self.fetch(each, slots[each]) for each in sorted(slots, key=lambda each: slots[each].number)]

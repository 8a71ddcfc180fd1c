"""One ledger's outline while it is being read: placing new entries in the tree, and fetching earlier ones."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from omwatch.model.entry import BLANK, PREVIOUS, Entry
from omwatch.model.message import NO_CONTENT, MessageContent
from omwatch.model.tree import ROOT, Tree
from omwatch.privacy.admission import Admission
from omwatch.sources import passages
from omwatch.sources.source import Reader
from omwatch.store import entries
from omwatch.store.database import Database
from omwatch.store.entries import EntryLocation
from omwatch.store.ledgers import Ledger

REPLAYED = -1
"""The exchange of an entry that repeats another session's history."""


class Rewritten(Exception):
    """An entry is no longer where the outline says."""


class Placed(NamedTuple):
    entry: Entry
    location: EntryLocation
    content: MessageContent


class Outline:
    def __init__(
        self,
        db: Database,
        ledger: Ledger,
        tree: Tree,
        reader: Reader,
        admission: Admission,
        message_in: Callable[[Entry], MessageContent] | None,
    ) -> None:
        """Without `message_in`, nothing is known of the exchanges."""
        self._message_in, self.has_exchanges = message_in, message_in is not None
        self._db, self._ledger, self._reader, self._admission = db, ledger, reader, admission
        self.tree = tree
        self._slots: dict[str, EntryLocation] = {}
        self._piece: dict[str, Entry] = {}

    def add(self, piece: list[Entry]) -> list[Placed]:
        """Take in a piece of the file, and return the entries that are new or amend an earlier one."""
        named = {id for entry in piece for id in (entry.id, entry.parent_id, entry.exchange_of) if id}
        named.add(self._ledger.last_id or "")
        self._slots, self._piece = entries.slots(self._db, self._ledger.id, named), {}
        added, new = [], []
        for entry in piece:
            if entry.id and (entry.id not in self._slots or entry.amends):  # '' names the root
                content = self._message_in(entry) if self._message_in and entry.type != BLANK else NO_CONTENT
                if entry.id not in self._slots:
                    self._slots[entry.id], self._piece[entry.id] = self._place(entry, content), entry
                    new.append((entry.id, self._slots[entry.id]))
                added.append(Placed(entry, self._slots[entry.id], content))
        entries.add(self._db, self._ledger.id, new)
        for _, location, content in added:
            if first := content.context_starts_at:
                entries.note_compaction(
                    self._db, self._ledger.id, location.place, self.slots([first]).get(first, location).number
                )
        return added

    def _place(self, entry: Entry, content: MessageContent) -> EntryLocation:
        if entry.parent_id == PREVIOUS:
            entry.parent_id = self._ledger.last_id
        parent = self._slots.get(entry.parent_id or "")
        is_off = self._admission.is_off(entry, parent)
        before = parent or (self._slots.get(self._ledger.last_id or "") if entry.parent_id else None)
        before = self._slots.get(entry.exchange_of) or before
        if content.may_join_exchange and before and not self._admission.admit_passages(before.exchange):
            content = NO_CONTENT
        exchange = _exchange(entry, content, before.exchange if before else None, is_off)
        self._ledger.last_id, self._ledger.last_off = entry.id, is_off
        run, number = self.tree.append(parent.place if parent else ROOT)
        return EntryLocation(run, number, entry.offset, len(entry.line), entry.is_source, is_off, exchange)

    def slots(self, entry_ids: Collection[str]) -> dict[str, EntryLocation]:
        if unknown := [entry_id for entry_id in entry_ids if entry_id not in self._slots]:
            self._slots |= entries.slots(self._db, self._ledger.id, unknown)
        return {entry_id: self._slots[entry_id] for entry_id in entry_ids if entry_id in self._slots}

    def fetch(self, entry_ids: Collection[str]) -> Iterator[tuple[Entry, EntryLocation]]:
        """Yield the entries in file order, one at a time, since a line can be large."""
        for entry_id, location in sorted(self.slots(entry_ids).items(), key=lambda pair: pair[1].number):
            entry = self._piece.get(entry_id) or self._reader.entry_at(location.offset, location.length)
            if entry is None or entry.id != entry_id:
                raise Rewritten
            yield entry, location


def _exchange(entry: Entry, content: MessageContent, before: int | None, is_off: bool) -> int:
    if content.replays or (before == REPLAYED and content.replays is None):
        return REPLAYED
    if content.opens_exchange and not is_off:
        return passages.exchange_opened_by(entry, content)
    # An off prompt's exchange is named by its entry, so that not even a hash of its words is kept.
    if before is None or before == REPLAYED or content.opens_exchange:
        return passages.number_from(entry.id, entry.timestamp or "")
    return before

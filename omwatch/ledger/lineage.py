"""What the ledgers that a fork descends from say about it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from omwatch.ledger import tail
from omwatch.ledger.entries import Entry, Header
from omwatch.ledger.records import Record, records_in
from omwatch.ledger.source import NotALedger, Source


def header_at(path: str, scratch: Path) -> Header | None:
    try:
        with Source(path) as source:
            for _ in source.unpack(scratch):
                pass
            head = tail.read_head(source)
    except (OSError, NotALedger):
        return None
    return head.header if head else None


def off_ids(path: str, scratch: Path) -> set[str]:
    """The entries that a ledger's off switches cover, and the observations that rest on them.

    A fork copies one branch, so a record in it can cite an off entry that only the parent has.
    """
    off: set[str] = set()
    for entry in _entries_if_switched(path, scratch):
        if entry.switch is False or (entry.switch is None and entry.parent_id in off):
            off.add(entry.id)
        for record in records_in(entry):
            if isinstance(record, Record) and (entry.id in off or not off.isdisjoint(record.cites)):
                off.add(record.id)
    return off


def _entries_if_switched(path: str, scratch: Path) -> Iterator[Entry]:
    try:
        with Source(path) as source:
            for _ in source.unpack(scratch):
                pass
            if any(tail.skim(source, tail.SWITCH_MARKS)):
                for found, _position in tail.read_pieces(source, tail.Position(), ids_expected=False):
                    yield from (each for each in found if isinstance(each, Entry))
    except (OSError, NotALedger):
        return

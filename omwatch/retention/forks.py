"""A fork's ancestors, from the archive where it knows them and from their files where it does not."""

from __future__ import annotations

import functools
import os
from collections.abc import Collection
from pathlib import Path

from omwatch.archive import ledgers
from omwatch.archive.database import Database, array
from omwatch.ledger import pi, whole
from omwatch.ledger.entry import Header, Record

_MAX_GENERATIONS = 100


class Ancestry:
    """Lazy: a ledger that is no fork, or never raises a question, costs nothing."""

    def __init__(self, db: Database, header: Header, scratch: Path) -> None:
        self._db, self.own, self._scratch = db, header, scratch

    @functools.cached_property
    def headers(self) -> dict[str, Header | None]:
        """By real path, the parent first."""
        found: dict[str, Header | None] = {}
        header: Header | None = self.own
        while header and header.parent_session and len(found) < _MAX_GENERATIONS:
            if (path := os.path.realpath(header.parent_session)) in found:
                break
            known = ledgers.find(self._db, path)
            header = found[path] = (known and known.header) or whole.header_at(path, self._scratch)
        return found

    def withholds(self, ids: Collection[str]) -> bool:
        """Whether an ancestor's off switch covers any of these entries or observations."""
        return bool(ids) and (
            any(self._stored(path, ids) for path in self.headers) or not self._off.isdisjoint(ids)
        )

    @functools.cached_property
    def _off(self) -> set[str]:
        # Backfill goes newest first, so a fork is usually read before its parent.
        return {each for path in self.headers for each in _off_ids(path, self._scratch)}

    def _stored(self, path: str, ids: Collection[str]) -> bool:
        query = """SELECT 1 FROM ledgers l, json_each(?2) cited WHERE l.path = ?1 AND (
                       EXISTS (SELECT 1 FROM withheld WHERE ledger_id = l.ledger_id AND id = cited.value) OR
                       EXISTS (SELECT 1 FROM entries
                               WHERE ledger_id = l.ledger_id AND entry_id = cited.value AND is_off))"""
        return self._db.execute(query, (os.fsencode(path), array(ids))).fetchone() is not None


def _off_ids(path: str, scratch: Path) -> set[str]:
    off: set[str] = set()
    for entry in whole.entries_at(path, scratch, only_if=pi.SWITCH_MARKS):
        if entry.switch is False or (entry.switch is None and entry.parent_id in off):
            off.add(entry.id)
        for record in pi.records_in(entry):
            if isinstance(record, Record) and (entry.id in off or not off.isdisjoint(record.cites)):
                off.add(record.id)
    return off

"""A backup as a source of sessions: it yields each one's rows in batches, for the same `write` that ledgers go to.

The copy that it reads has passed admission already, in `sifting.py`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial

from omwatch.restoring import sifting
from omwatch.restoring.steps import ROW, sliced
from omwatch.store import evidence, messages, occurrences, restored_standings, sessions, transfer
from omwatch.store.database import Database
from omwatch.store.evidence import EvidenceLine
from omwatch.store.ledgers import SessionKey
from omwatch.store.occurrences import Occurrence
from omwatch.store.pool import ReaderPool
from omwatch.store.sessions import StoredSession
from omwatch.store.write import SessionRows
from omwatch.system.clock import END_OF_TIME

_EVIDENCE_BYTES_PER_CHARACTER = 4  # only the start of a line is indexed


class BackupSource:
    def __init__(self, copy: Database, readers: ReaderPool) -> None:
        """`readers` see the live archive, so that what it already has is not read from the copy."""
        self._copy, self._readers = copy, readers

    def discover(self) -> list[SessionKey]:
        return sifting.sessions_in(self._copy)

    def size(self) -> int:
        """The number of messages and occurrences."""
        return occurrences.count(self._copy) + sessions.count_messages(self._copy)

    def read_messages(self, source: StoredSession, target: SessionKey) -> Iterator[tuple[SessionRows, int]]:
        """Yield each batch with its cost. `target` is the session's key in the live archive."""
        theirs = sorted(messages.in_session(self._copy, source.key))
        entry_ids = {message.entry_id for message in theirs}
        with self._readers.snapshot() as db:
            stored, known = (
                sessions.find(db, target),
                {old.entry_id for old in messages.in_session(db, target)},
            )
        if stored and stored.gap_at and stored.gap_at < (source.gap_at or END_OF_TIME):
            gap = stored.gap_at  # a summary after it may repeat what was kept out here
            theirs = [
                message
                for message in theirs
                if not (message.retells and (message.position or END_OF_TIME) >= gap)
            ]
        new = transfer.as_new(
            self._copy, source.number, [message for message in theirs if message.entry_id not in known]
        )
        for batch, cost in sliced(
            new, lambda message: ROW + sum(len(piece.text) for piece in message.pieces)
        ):
            yield (
                SessionRows(
                    target, transfer.header_of(source), batch, has_entry=entry_ids.__contains__, extents={}
                ),
                cost,
            )

    def read_occurrences(self, source: SessionKey, target: SessionKey) -> Iterator[tuple[SessionRows, int]]:
        copy = self._copy
        if not (theirs := occurrences.in_session(copy, source)):
            return
        header, own = sifting.header_of(copy, source), restored_standings.own_extent(copy, source)
        extents = {occurrence.id: own for occurrence in theirs} | restored_standings.extents(copy, source)
        with self._readers.snapshot() as db:
            kept = {key.entry_id for key in evidence.in_session(db, target)}

        def with_lines(occurrence: Occurrence) -> tuple[Occurrence, list[EvidenceLine]]:
            lines = (evidence.stored(copy, source, id) for id in occurrence.sources if id not in kept)
            return occurrence._replace(project_id=target.project_id), list(filter(None, lines))

        for batch, cost in sliced(map(with_lines, theirs), lambda pair: _cost(*pair)):
            lines = {line.entry_id: line for _, own_lines in batch for line in own_lines}
            found = [occurrence for occurrence, _ in batch]
            yield SessionRows(target, header, (), found, partial(_among, lines), extents=extents), cost


def _cost(occurrence: Occurrence, lines: Iterable[EvidenceLine]) -> int:
    return (
        2 * ROW
        + len(occurrence.content)
        + sum(ROW + len(line.content) // _EVIDENCE_BYTES_PER_CHARACTER for line in lines)
    )


def _among(lines: Mapping[str, EvidenceLine], entry_ids: Collection[str]) -> list[EvidenceLine]:
    return [line for entry_id, line in lines.items() if entry_id in entry_ids]

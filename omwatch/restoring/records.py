"""Merging one session's occurrences and evidence. As in reading, the first copy wins and what it lacks is filled in."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson

from omwatch.model.status import OccurrenceStatus, shared
from omwatch.restoring.steps import ROW, Step, Tally, sliced
from omwatch.search import index
from omwatch.store import evidence, memories, restored_standings
from omwatch.store.database import Database, all_rows, array
from omwatch.store.evidence import EvidenceLine, Holders, Link
from omwatch.store.ledgers import SessionKey
from omwatch.store.pool import ReaderPool

_COLUMNS = """
    ledger_entry_id, record_index, kind, memory_id, content, relevance, observation_status, memory_timestamp,
    recorded_at, supporting_observation_ids, source_entry_ids, missing_source_entry_ids, non_source_entry_ids,
    missing_supporting_observation_ids"""
_IN_SESSION = "project_id = ? AND o.session_id = ?"
_EVIDENCE_BYTES_PER_CHARACTER = 4  # only the start of a line is indexed

_Place = tuple[str, int, str]
"""An occurrence's entry, its index there, and its kind."""


class _Held(NamedTuple):
    """What can differ between two copies of an occurrence."""

    id: int
    memory_id: str
    standing: OccurrenceStatus
    extent: int
    """How many bytes of the session had been read when its standing was decided."""
    is_own: bool
    """Whether its standing comes from a ledger that its archive read, and not from an earlier restore."""
    sources: list[str]
    missing_sources: list[str]
    non_sources: list[str]
    missing_supports: list[str]

    def completes(self, other: _Held) -> bool:
        has = set(self.sources).difference(self.missing_sources)
        return not has.isdisjoint(other.missing_sources) or not set(other.missing_supports) <= set(
            self.missing_supports
        )

    def standing_over(self, other: _Held) -> OccurrenceStatus | None:
        """What the other's standing becomes, or None if this copy does not change it."""
        if self.extent > other.extent:
            return self.standing
        is_tie = self.extent == other.extent and not other.is_own
        both = shared(self.standing, other.standing)
        return both if is_tie and both != other.standing else None


class _Arrival(NamedTuple):
    place: _Place
    held: _Held
    row: Sequence[Any]
    links: dict[str, int]
    """The id of each entry that is its evidence, with its place among them."""
    lines: list[EvidenceLine]
    """Those of them that the archive lacked when the restore began."""

    @property
    def cost(self) -> int:
        return (
            2 * ROW
            + len(self.row[4])
            + sum(ROW + len(each.content) // _EVIDENCE_BYTES_PER_CHARACTER for each in self.lines)
        )


def steps(
    copy: Database, source: SessionKey, readers: ReaderPool, target: SessionKey, tally: Tally
) -> Iterator[Step]:
    if not (theirs := _held_in(copy, source)):
        return
    with readers.snapshot() as db:
        ours = _held_in(db, target)
        kept = {each.entry_id for each in evidence.in_session(db, target)}
    news = {place: each for place, each in theirs.items() if _is_news(each, ours.get(place))}
    for batch, cost in sliced(_arrivals(copy, source, news.items(), kept), lambda each: each.cost):
        yield Step(cost, partial(_write, target, batch, tally), len(batch))


def _is_news(theirs: _Held, ours: _Held | None) -> bool:
    if ours is None:
        return True
    return theirs.memory_id == ours.memory_id and (
        theirs.completes(ours) or theirs.standing_over(ours) is not None
    )


def _held_in(
    db: Database, session: SessionKey, entry_ids: Collection[str] | None = None
) -> dict[_Place, _Held]:
    among = "" if entry_ids is None else "AND ledger_entry_id IN (SELECT value FROM json_each(?))"
    rows = all_rows(
        db,
        f"""SELECT ledger_entry_id, record_index, kind, occurrence_id, memory_id, {memories.STANDING_COLUMNS}, extent,
                   source_entry_ids, missing_source_entry_ids, non_source_entry_ids, missing_supporting_observation_ids
            FROM occurrences o LEFT JOIN standings s USING (occurrence_id)
            LEFT JOIN restored_standings USING (occurrence_id)
            WHERE {_IN_SESSION} {among} ORDER BY occurrence_id""",
        (session.project_id, session.id, *(() if entry_ids is None else [array(entry_ids)])),
    )
    own = restored_standings.own_extent(db, session) if rows else 0
    return {
        (entry_id, number, kind): _Held(
            id,
            memory_id,
            OccurrenceStatus(bool(off_branch), dropped_at),
            own if extent is None else extent,
            extent is None and own > 0,
            *map(orjson.loads, lists),
        )
        for entry_id, number, kind, id, memory_id, off_branch, dropped_at, extent, *lists in rows
    }


def _arrivals(
    copy: Database, session: SessionKey, news: Iterable[tuple[_Place, _Held]], kept: Collection[str]
) -> Iterator[_Arrival]:
    for place, held in news:
        [row] = copy.execute(f"SELECT {_COLUMNS} FROM occurrences WHERE occurrence_id = ?", (held.id,))
        links = evidence.ordinals(copy, held.id)
        lines = [
            line for each in links if each not in kept and (line := evidence.stored(copy, session, each))
        ]
        yield _Arrival(place, held, row, links, lines)


def _write(session: SessionKey, batch: Sequence[_Arrival], tally: Tally, db: Database) -> None:
    ours = _held_in(db, session, {each.place[0] for each in batch})
    memory_ids = {each.held.memory_id for each in batch}
    tally.added["memories"] += len(memory_ids) - len(memories.by_id(db, session.project_id, memory_ids))
    for each in batch:
        if (old := ours.get(each.place)) is None:
            tally.added["evidence"] += _link(db, session, _insert(db, session, each), each.links, each.lines)
            tally.added["occurrences"] += 1
        elif old.memory_id == each.held.memory_id:
            if each.held.completes(old):
                tally.added["evidence"] += _link(db, session, old.id, _fill_in(db, old, each), each.lines)
            if (standing := each.held.standing_over(old)) is not None:
                restored_standings.put(db, old.id, session, standing, each.held.extent)
                tally.added["statuses"] += standing != old.standing
    memories.refresh(db, session.project_id, memory_ids)
    index.add_new(db)
    while index.work_off_session(db, session):
        pass


def _insert(db: Database, session: SessionKey, new: _Arrival) -> int:
    db.execute(
        f"INSERT INTO occurrences (project_id, session_id, {_COLUMNS}) VALUES (?, ?{', ?' * len(new.row)})",
        (session.project_id, session.id, *new.row),
    )
    id = db.last_insert_rowid()
    restored_standings.put(db, id, session, new.held.standing, new.held.extent)
    return id


def _fill_in(db: Database, old: _Held, new: _Arrival) -> dict[str, int]:
    """Returns its links as they are to be.

    A reflection's sources are its observations', so the copy that has more of those lists more.
    """
    first, second = sorted((old, new.held), key=lambda each: len(each.missing_supports))
    sources = list(dict.fromkeys(first.sources + second.sources))
    found = {*new.links, *(each.entry_id for each in evidence.cited_by(db, old.id))}
    non_sources = {*old.non_sources, *new.held.non_sources}
    lists = (
        sources,
        [each for each in sources if each not in found and each not in non_sources],
        [each for each in sources if each in non_sources],
        [each for each in old.missing_supports if each in new.held.missing_supports],
    )
    db.execute(
        """UPDATE occurrences SET source_entry_ids = ?, missing_source_entry_ids = ?, non_source_entry_ids = ?,
                                  missing_supporting_observation_ids = ? WHERE occurrence_id = ?""",
        (*map(array, lists), old.id),
    )
    index.put_on_backlog(db, old.id)
    return dict(zip((each for each in sources if each in found), itertools.count()))


def _link(
    db: Database,
    session: SessionKey,
    occurrence_id: int,
    links: Mapping[str, int],
    lines: Iterable[EvidenceLine],
) -> int:
    """Returns how many of the lines were new to the session."""
    holders = Holders(db, session, links)
    new = [each for each in lines if each.entry_id in links and each.entry_id not in holders.by_entry]
    for each in new:
        holders.add(each)
    found = holders.by_entry
    evidence.link(
        db,
        session.project_id,
        (Link(occurrence_id, found[id], id, at) for id, at in links.items() if id in found),
    )
    return len(new)

"""Merging one session's messages and passages. The first copy of each message wins."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from omwatch.model.entry import Agent, Header
from omwatch.model.message import Role
from omwatch.privacy import conversations
from omwatch.restoring.steps import ROW, Step, Tally, sliced
from omwatch.search import passage_index
from omwatch.sources.passages import Piece
from omwatch.store import messages, passages, sessions
from omwatch.store.database import Database
from omwatch.store.ledgers import SessionKey
from omwatch.store.messages import Message, NewMessage
from omwatch.store.pool import ReaderPool
from omwatch.store.sessions import StoredSession
from omwatch.system.clock import END_OF_TIME

_READ_AT_ONCE = 50


class _Said(NamedTuple):
    message: Message
    pieces: list[Piece]

    @property
    def cost(self) -> int:
        return ROW + sum(len(each.text) for each in self.pieces)

    @property
    def as_new(self) -> NewMessage:
        old, is_title = self.message, any(each.role is Role.TITLE for each in self.pieces)
        return NewMessage(old.entry_id, old.time, old.key, old.exchange, old.retells, is_title)


def steps(
    copy: Database, source: StoredSession, readers: ReaderPool, target: SessionKey, tally: Tally
) -> Iterator[Step]:
    theirs = sorted(messages.in_session(copy, source.key))
    with readers.snapshot() as db:
        stored, ours = sessions.find(db, target), messages.in_session(db, target)
    their_gap, our_gap = source.gap_at or END_OF_TIME, (stored and stored.gap_at) or END_OF_TIME
    if their_gap < our_gap:
        yield Step(ROW, partial(_note_gap, source, target, their_gap, tally))
    elif our_gap < their_gap:
        theirs = [each for each in theirs if not (each.retells and (each.time or END_OF_TIME) >= our_gap)]
    known, named = {each.entry_id for each in ours}, {each.entry_id for each in theirs}
    # Pi gives a file of version 1 its ids when it opens it. They are shorter than those that stood in for them.
    renamed = {each.key: each for each in ours if each.entry_id not in named}
    new = []
    for each in theirs:
        if each.entry_id in known:
            continue
        if (earlier := renamed.pop(each.key, None)) is None:
            new.append(each)
        elif len(each.entry_id) < len(earlier.entry_id):
            yield Step(ROW, partial(_rename, earlier, each.entry_id))
    for batch, cost in sliced(_with_pieces(copy, new), lambda each: each.cost):
        yield Step(cost, partial(_write, source, target, batch, tally), len(batch))


def _with_pieces(copy: Database, said: Collection[Message]) -> Iterator[_Said]:
    remaining = iter(said)
    while some := list(itertools.islice(remaining, _READ_AT_ONCE)):
        held = passages.of_messages(copy, some)
        files = passages.touched_by(copy, [passage.number for _, passage in held])
        pieces: dict[Message, list[Piece]] = {each: [] for each in some}
        for message, each in held:
            pieces[message].append(
                Piece(each.role, each.text, each.continues, tuple(files.get(each.number, ())))
            )
        yield from itertools.starmap(_Said, pieces.items())


def _stored(db: Database, source: StoredSession, target: SessionKey) -> StoredSession:
    spawned_by = source.parent_id if source.is_spawned else None
    header = Header(
        source.id, "", source.parent_id, source.created_at, agent=Agent(source.agent), spawned_by=spawned_by
    )
    return sessions.find_or_add(db, target, header)


def _note_gap(source: StoredSession, target: SessionKey, time: str, tally: Tally, db: Database) -> None:
    """Something said then was off or forgotten there, and a later summary here may repeat it."""
    gaps = {_stored(db, source, target).number: time}
    going = conversations.retelling(db, gaps)
    tally.erased["passages"] += len(passages.left_without(db, going))
    conversations.forget(db, going, gaps)


def _rename(message: Message, entry_id: str, db: Database) -> None:
    if not messages.of_entries(db, message.session, [entry_id]):
        messages.rename(db, message, entry_id)


def _write(
    source: StoredSession, target: SessionKey, batch: Sequence[_Said], tally: Tally, db: Database
) -> None:
    tally.added["sessions"] += not sessions.any_in(db, target.project_id, target.id)
    stored = _stored(db, source, target)
    known = {
        each.entry_id for each in messages.of_entries(db, target, [each.message.entry_id for each in batch])
    }
    new = [each for each in batch if each.message.entry_id not in known]
    copies = messages.with_keys(db, [each.message.key for each in new])
    keys = {each.key for each in copies if each.project == stored.project}
    pieces = {each.message.key: each.pieces for each in new if each.message.key not in keys}
    messages.add(db, stored, [each.as_new for each in new])
    sessions.widen(db, stored.number, [each.time for each, _ in new if each.time])
    tally.added["passages"] += passages.add(db, stored, list(pieces.items()))
    passage_index.add_new(db, [stored])

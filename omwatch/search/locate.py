"""Where passages were said, for those that a search's filters let through."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from omwatch.model.audience import Level
from omwatch.search import hit
from omwatch.search.hit import Hit
from omwatch.search.query import Filters, Query
from omwatch.store import messages, passages, sessions
from omwatch.store.database import Database
from omwatch.store.messages import Message
from omwatch.store.passages import Passage
from omwatch.store.sessions import StoredSession
from omwatch.system import clock

_FEW_SESSIONS = 20
_NEWEST_SESSIONS = 6


class LocatedPassage(NamedTuple):
    passage: Passage
    message: Message
    session: StoredSession
    copies: list[Message]
    """Its message in every session that has one."""

    @property
    def time(self) -> str:
        """A title has none of its own."""
        return self.message.time or self.session.latest

    def as_hit(self, privacy: Level) -> Hit:
        return hit.of_passage(self.passage, self.message, self.session.agent, self.time, privacy)


def locate(db: Database, found: Iterable[Passage], filters: Filters) -> list[LocatedPassage]:
    found = [each for each in found if each.role in filters.roles]
    holders: dict[tuple[int, int], list[Message]] = {}
    for message in messages.with_keys(db, {each.key for each in found}):
        holders.setdefault((message.project, message.key), []).append(message)
    known = sessions.by_number(db, {each.session_number for held in holders.values() for each in held})
    (since, before), located = filters.span, []
    for passage in found:
        copies = holders.get((passage.project, passage.key), [])
        if wanted := [
            each for each in copies if filters.session_ids is None or each.session_id in filters.session_ids
        ]:
            message = min(wanted, key=lambda each: known[each.session_number].seniority)
            said = LocatedPassage(passage, message, known[message.session_number], copies)
            if since <= said.time < before:
                located.append(said)
    return located


def visible(db: Database, query: Query, found: Iterable[Passage]) -> list[LocatedPassage]:
    return locate(db, (each for each in found if each.number not in query.without_passages), query.filters)


def homes(db: Database, project_ids: Iterable[str], filters: Filters) -> set[int] | None:
    """The sessions, as they are in passages' numbers, that may have what the filters let through. None is all."""
    if filters.session_ids is None and filters.span == ("", clock.END_OF_TIME):
        return None
    chosen = [
        each
        for each in sessions.newest_first(db, list(project_ids), *filters.span)
        if filters.session_ids is None or each.id in filters.session_ids
    ]
    found = {passages.first_number(each) for each in chosen}
    # A fork's copies are stored under whichever session was read first.
    if filters.session_ids is not None and len(chosen) <= _FEW_SESSIONS:
        found |= passages.numbers_of(
            db, [message for each in chosen for message in messages.in_session(db, each.key)]
        )
    return {number >> passages.SESSION_SHIFT for number in found}


def newest_homes(db: Database, project_ids: Iterable[str], filters: Filters) -> set[int]:
    """The last few of `homes`. Their numbers do not tell, since a history is read from its newest session back."""
    every = sessions.kept(db, list(project_ids), *filters.span)
    chosen = (each for each in every if filters.session_ids is None or each.id in filters.session_ids)
    return {
        passages.first_number(each) >> passages.SESSION_SHIFT
        for each in itertools.islice(chosen, _NEWEST_SESSIONS)
    }

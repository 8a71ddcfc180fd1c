"""A search with no words: the newest notes and memories, and the prompts of the newest exchanges."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from omwatch.model.item import Hit, Item
from omwatch.model.message import Role
from omwatch.search import excerpt, items
from omwatch.search.locate import LocatedPassage
from omwatch.search.query import Query
from omwatch.store import memories, messages, passages, sessions
from omwatch.store.database import Database
from omwatch.store.passages import Passage

_TOUCHES_SHOWN = 2


def newest(db: Database, query: Query, touching: Sequence[Passage] | None = None) -> list[Hit]:
    """The newest items. With `touching`, only the exchanges of those passages are listed.

    Without any filter, prompts are listed only if there is nothing else, since they would bury the memories.
    """
    wanted, enough = query.filter, query.limit + len(query.levels) + len(query.closed)
    found = [document.item for document in query.in_memory.documents] if query.in_memory else []
    found = [item for item in found if wanted.matches(item) and query.allows(item)]
    for project_id in query.project_ids if wanted.wants("memory") else ():
        recent = heapq.nlargest(
            enough,
            memories.newest_matching(db, project_id, wanted, enough),
            key=attrgetter("recorded_at", "id"),
        )
        found += items.memories_for(db, query, [(project_id, memory.id) for memory in recent]).values()
    if wanted.wants("passage") and (wanted.has_days_or_sessions or not found):
        prompts = _prompts(db, query) if touching is None else _behind(db, query, touching)
        found += [
            replace(item, text=excerpt.of(db, located, query, (), also)) for item, located, also in prompts
        ]
    unique = {item.id: item for item in sorted(found, key=attrgetter("order"))}
    return [
        Hit.of(item) for item in heapq.nlargest(query.limit, unique.values(), key=attrgetter("order", "id"))
    ]


class _Prompt(NamedTuple):
    item: Item
    located: LocatedPassage
    also: Sequence[Passage] = ()
    """Other passages of its exchange to show after it."""


def _prompts(db: Database, query: Query) -> list[_Prompt]:
    found: list[_Prompt] = []
    for session in sessions.newest_first(db, query.project_ids, *query.filter.span):
        if len(found) >= query.limit and session.latest < found[-1].located.time:
            break
        if query.filter.session_ids is None or session.id in query.filter.session_ids:
            held = messages.in_session(db, session.key)
            located = passages.of_messages(db, held, [Role.USER])
            if (
                not located and query.filter.session_ids is not None
            ):  # a subagent's task is its parent's words
                located = passages.of_messages(db, held, [Role.ASSISTANT])[:1]
            new = items.passages_for(db, query, [passage for _, passage in located if not passage.continues])
            unique = {
                prompt.located.passage.number: prompt for prompt in (*found, *itertools.starmap(_Prompt, new))
            }
            found = heapq.nlargest(query.limit, unique.values(), key=lambda prompt: prompt.item.order)
    return found


def _behind(db: Database, query: Query, touching: Sequence[Passage]) -> Iterator[_Prompt]:
    """Show each exchange by its prompt, which says why. Edits of the file come before reads."""
    by_exchange: dict[int, list[tuple[Item, LocatedPassage]]] = {}
    for item, located in sorted(
        items.passages_for(db, query, touching), key=lambda pair: pair[0].order, reverse=True
    ):
        by_exchange.setdefault(located.message.exchange, []).append((item, located))
    for exchange, touches in list(by_exchange.items())[: query.limit]:
        project = touches[0][1].message.project
        held = [message for message in messages.in_exchanges(db, [exchange]) if message.project == project]
        prompts = items.passages_for(
            db, query, [passage for _, passage in passages.of_messages(db, held, [Role.USER])]
        )
        shown = sorted(
            (located.passage for _, located in touches), key=lambda passage: passage.role is not Role.EDIT
        )
        yield _Prompt(*prompts[0], shown[:_TOUCHES_SHOWN]) if prompts else _Prompt(*touches[0])

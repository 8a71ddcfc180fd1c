"""A search with no words: the newest notes and memories, and the prompts of the newest exchanges."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from omwatch.model.message import Role
from omwatch.search import excerpt, hit, locate, memory_search
from omwatch.search.hit import Hit
from omwatch.search.locate import LocatedPassage
from omwatch.search.query import Query
from omwatch.store import messages, passages, sessions
from omwatch.store.database import Database
from omwatch.store.passages import Passage

_TOUCHES_SHOWN = 2


def newest(
    db: Database, query: Query, hidden_ids: int, touching: Sequence[Passage] | None = None
) -> list[Hit]:
    """With `touching`, the exchanges are those of these passages.

    Without any filter, prompts are listed only where there is nothing else, since they would bury the memories.
    """
    filters, found = query.filters, [(hit.when(each.hit), each.hit) for each in query.loose.documents]
    for project_id in query.project_ids if filters.wants("memory") else ():
        for memory in memory_search.newest(db, project_id, filters, query.limit + hidden_ids):
            found.append((memory.recorded_at, hit.of_memory(memory, query.level_of(memory.id))))
    found = [each for each in found if query.allows(each[1].id, each[1].privacy)]
    if filters.wants("passage") and (filters.narrows_place or not found):
        prompts = _prompts(db, query) if touching is None else _behind(db, query, touching)
        found += [(said.time, _as_hit(db, query, said, also)) for said, also in prompts]
    unique = {each.id: (when, each) for when, each in sorted(found, key=lambda each: each[0])}
    ranked = sorted(unique.values(), key=lambda each: (each[0], each[1].id), reverse=True)
    return [each for _, each in ranked[: query.limit]]


def _prompts(db: Database, query: Query) -> list[tuple[LocatedPassage, Sequence[Passage]]]:
    found: list[LocatedPassage] = []
    for session in sessions.newest_first(db, query.project_ids, *query.filters.span):
        if len(found) >= query.limit and session.latest < found[-1].time:
            break
        if query.filters.session_ids is None or session.id in query.filters.session_ids:
            held = messages.in_session(db, session.key)
            said = passages.of_messages(db, held, [Role.USER])
            if not said and query.filters.session_ids is not None:  # a subagent's task is its parent's words
                said = passages.of_messages(db, held, [Role.ASSISTANT])[:1]
            new = locate.visible(db, query, [each for _, each in said if not each.continues])
            unique = {each.passage.number: each for each in (*found, *new)}
            found = sorted(unique.values(), key=lambda each: each.time, reverse=True)[: query.limit]
    return [(each, ()) for each in found]


def _behind(
    db: Database, query: Query, touching: Sequence[Passage]
) -> Iterator[tuple[LocatedPassage, Sequence[Passage]]]:
    """Each exchange by its prompt, which says why, with its edits of the file before its reads."""
    by_exchange: dict[int, list[LocatedPassage]] = {}
    for said in sorted(locate.visible(db, query, touching), key=lambda each: each.time, reverse=True):
        by_exchange.setdefault(said.message.exchange, []).append(said)
    for exchange, touches in list(by_exchange.items())[: query.limit]:
        held = [
            each
            for each in messages.in_exchanges(db, [exchange])
            if each.project == touches[0].message.project
        ]
        prompts = locate.visible(db, query, [each for _, each in passages.of_messages(db, held, [Role.USER])])
        shown = sorted((each.passage for each in touches), key=lambda each: each.role is not Role.EDIT)
        yield (prompts[0], shown[:_TOUCHES_SHOWN]) if prompts else (touches[0], ())


def _as_hit(db: Database, query: Query, said: LocatedPassage, also: Sequence[Passage]) -> Hit:
    shown = said.as_hit(query.level_of(said.passage.id))
    return replace(shown, text=excerpt.of(db, said, query, (), also))

"""A search as one audience may make it. What it may not see has no part in what matches."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from omwatch.lookup import closed, filters, note_documents
from omwatch.lookup.filters import Narrowing
from omwatch.lookup.view import AwaitingConsent, View
from omwatch.model.audience import Level
from omwatch.model.entry import Agent, MemoryKind
from omwatch.model.message import Role
from omwatch.model.status import MemoryStatus
from omwatch.notes.corrections import Corrections
from omwatch.search import documents, hit, locate
from omwatch.search.find import find
from omwatch.search.hit import Hit
from omwatch.search.newest import newest
from omwatch.search.note_index import InMemoryDocument, InMemoryIndex
from omwatch.search.query import KINDS, Filters, Query, Similarity
from omwatch.secrets.redact import scrub
from omwatch.store import entries, evidence, ledgers, memories, occurrences, passages, projects
from omwatch.store.ledgers import SessionKey
from omwatch.store.messages import Message


class SearchResults(NamedTuple):
    hits: list[Hit]
    held: list[AwaitingConsent]
    mode: str


@dataclass(frozen=True)
class Question:
    text: str
    limit: int
    kind: str | None = None
    note_type: str | None = None
    """Only notes about that type of subject; `note` stands for any."""
    as_of: date | None = None
    narrowing: Narrowing = field(default_factory=Narrowing)
    roles: Collection[Role] = frozenset(Role)
    in_view: Collection[Message] = ()
    """What the asker has in its context."""
    strict: bool = True


def search(view: View, asked: Question, similarity: Similarity | None = None) -> SearchResults:
    db, narrowed = view.db, asked.narrowing
    kind = "note" if asked.note_type else asked.kind
    session_ids = filters.session_ids(view, narrowed)
    closings = view.closings(asked.as_of or date.today())
    gone = closed.gone_with(view, closings.closed)
    query = Query(
        asked.text,
        [] if kind == "note" else view.project_ids,
        asked.limit,
        Filters(kind, narrowed.since, narrowed.until, asked.as_of, session_ids, asked.roles),
        without_passages=passages.numbers_of(db, {*view.hidden_messages, *asked.in_view}) | gone.passages,
        level_of=view.level_of,
        allows=lambda id, level: (
            id not in closings.closed and (view.audience.sees(id, level) or view.may_ask_about(id))
        ),
        shows=view.audience.sees,
        strict=asked.strict,
    )
    others = _public_elsewhere(view, query) if kind != "note" and view.scope == "project" else []
    if asked.text.strip():
        without, siblings = _private(view, query)
        others += [*siblings, *_to_ask_about(view, query, [*asked.in_view, *gone.cited])]
        loose = _loose_index(view, asked, query, closings, others)
        query = replace(query, loose=loose, without=without | gone.occurrences)
        hits, mode = find(db, query, similarity)
    else:
        touching = filters.touching(view, narrowed.file) if narrowed.file else None
        query = replace(query, loose=_loose_index(view, asked, query, closings, others))
        hits = newest(db, query, len(view.levels) + len(closings.closed), touching)
        mode = "lexical"
    shown = [
        _marked(view, _placed(view, each), closings)
        for each in hits
        if view.audience.sees(each.id, each.privacy)
    ]
    return SearchResults(shown, view.held(each.id for each in hits), mode)


def _loose_index(
    view: View, asked: Question, query: Query, closings: Corrections, others: Iterable[InMemoryDocument]
) -> InMemoryIndex:
    filters = query.filters
    wanted = tuple(
        each
        for each in others
        if each.hit.id not in closings.closed
        and filters.wants(each.hit.kind if each.hit.kind in KINDS else "memory")
        and (filters.session_ids is None or each.hit.session_id in filters.session_ids)
        and filters.has_day(each.hit.date)
    )
    return note_documents.index(view, closings, asked.note_type, filters, wanted)


def _placed(view: View, found: Hit) -> Hit:
    """With its agent, and for a passage whether the session has left its branch. Masking may have improved, too."""
    if not (found.session_id and found.project_id):
        return found
    known = ledgers.of_session(view.db, SessionKey(found.project_id, found.session_id))
    agent = found.agent or next((each.header.agent for each in known if each.header), Agent.PI)
    found = replace(found, agent=agent, excerpt=found.excerpt and scrub(found.excerpt))
    if found.kind != "passage":
        return found
    is_left = entries.is_off_branch(view.db, {each.id: each.leaf for each in known}, found.entry_id or "")
    return replace(
        found, text=scrub(found.text), status=MemoryStatus.OFF_BRANCH if is_left else MemoryStatus.ACTIVE
    )


def _marked(view: View, found: Hit, closings: Corrections) -> Hit:
    if not (closings.closed and found.kind == MemoryKind.REFLECTION and found.project_id):
        return found
    supports = occurrences.supports_of_memory(view.db, [found.project_id], found.id)
    return replace(found, rests_on_closed=tuple(each for each in supports if each in closings.closed))


def _to_ask_about(view: View, query: Query, in_view: Collection[Message]) -> list[InMemoryDocument]:
    """Sensitive passages, as documents of their own, so that they have no effect on any other."""
    if not (view.audience.can_confirm or view.audience.confirmed):
        return []
    keys = {each.key for each in view.hidden_messages if view.restrictions[each.key].level is Level.SENSITIVE}
    keys -= {each.key for each in in_view}
    held = [
        each for each in view.hidden_messages if each.key in keys and each.project_id in query.project_ids
    ]
    if query.filters.wants("memory"):  # one that a sensitive memory cites is shown as that
        citing = evidence.memories_citing(view.db, {each.entry_id for each in held})
        standing_for = {
            place for place, ids in citing.items() if Level.SENSITIVE in map(view.levels.get, ids)
        }
        cited = {each.key for each in held if (each.session, each.entry_id) in standing_for}
        held = [each for each in held if each.key not in cited]
    found = {passage for _, passage in passages.of_messages(view.db, held)}
    return [
        InMemoryDocument(each.as_hit(Level.SENSITIVE))
        for each in locate.locate(view.db, sorted(found), query.filters)
    ]


def _public_elsewhere(view: View, query: Query) -> list[InMemoryDocument]:
    ids = [id for id, level in view.levels.items() if level is Level.PUBLIC]
    others = [each for each in projects.roots(view.db) if each not in view.project_ids] if ids else []
    found = [memory for project_id in others for memory in memories.by_id(view.db, project_id, ids)]
    said = [each for id in ids for each in passages.with_id(view.db, id) if view.level_of(id) is Level.PUBLIC]
    return [
        *(
            InMemoryDocument(hit.of_memory(each, Level.PUBLIC))
            for each in found
            if each.first_at < query.filters.recorded_before
        ),
        *(
            InMemoryDocument(each.as_hit(Level.PUBLIC))
            for each in locate.locate(view.db, said, query.filters)
            if each.message.project_id in others
        ),
    ]


def _private(view: View, query: Query) -> tuple[set[int], list[InMemoryDocument]]:
    """The occurrences to pass over, and stand-ins for the memories among them that only share private evidence.

    A stand-in has the memory's own words and the rest of its evidence.
    """
    db, hidden = view.db, view.hidden_ids
    withheld = {id for id in hidden if not view.may_ask_about(id)}
    private, never_shown = view.entries_behind(hidden), view.entries_behind(withheld)
    lines = [
        key
        for key in evidence.with_ids(db, {id for id, _ in private})
        if (key.entry_id, key.timestamp) in private
    ]
    without = {each.id for each in occurrences.keys_of_memories(db, withheld)}
    stand_ins: dict[str, InMemoryDocument] = {}
    for each in occurrences.keys_by_id(
        db, {id for key in lines for id in evidence.citing(db, key)} - without
    ):
        barred = never_shown if view.may_ask_about(each.memory_id) else private
        cited = evidence.cited_by(db, each.id)
        if len(others := [key for key in cited if (key.entry_id, key.timestamp) not in barred]) == len(cited):
            continue
        without.add(each.id)
        if each.session.project_id in query.project_ids and each.memory_id not in stand_ins:
            [memory] = memories.by_id(db, each.session.project_id, [each.memory_id])
            if memory.first_at < query.filters.recorded_before:
                sources = documents.text_of_sources(db, each.session, [key.entry_id for key in others])
                stand_ins[memory.id] = InMemoryDocument(
                    hit.of_memory(memory, query.level_of(memory.id)), sources=sources
                )
    return without, list(stand_ins.values())

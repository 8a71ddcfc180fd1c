"""A search as one audience may make it. What it may not see has no part in what matches."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from omwatch.lookup import closed, filters, hits, note_documents
from omwatch.lookup.view import AwaitingConsent, View
from omwatch.model.audience import Level
from omwatch.model.disclosed import HitJson
from omwatch.model.entry import MemoryKind
from omwatch.model.filter import Filter
from omwatch.model.item import Hit
from omwatch.notes.corrections import Corrections
from omwatch.search import hashes, items, locate
from omwatch.search.documents import MemoryTokenizer
from omwatch.search.find import find
from omwatch.search.in_memory import InMemoryDocument
from omwatch.search.newest import newest
from omwatch.search.query import Query
from omwatch.search.semantic.protocol import Similarity
from omwatch.store import evidence, memories, occurrences, passages, projects
from omwatch.store.messages import Message


class SearchResults(NamedTuple):
    hits: list[HitJson]
    held: list[AwaitingConsent]
    mode: str
    closest: list[HitJson]
    """The best few weak matches, if there is no hit."""


@dataclass(frozen=True)
class Question:
    text: str
    limit: int
    filter: Filter = field(default_factory=Filter)
    in_view: Collection[Message] = ()
    """What the asker has in its context."""
    strict: bool = True
    """If False, weak matches count as hits, for a caller that has a test of its own."""


_CLOSEST = 3


def search(view: View, asked: Question, similarity: Similarity | None = None) -> SearchResults:
    query = query_for(view, asked)
    if asked.text.strip():
        found, mode, is_weak = find(view.db, query, similarity)
    else:
        touching = filters.touching(view, asked.filter.file) if asked.filter.file else None
        found, mode, is_weak = newest(view.db, query, touching), "lexical", False
    closings = view.closings(asked.filter.as_of or date.today())
    is_miss = is_weak and asked.strict
    shown = [
        hits.disclosed(view, hit, _closed_supports(view, hit, closings))
        for hit in found[: _CLOSEST if is_miss else None]
        if view.audience.sees(hit.id, hit.privacy)
    ]
    return (
        SearchResults([], [], mode, shown)
        if is_miss
        else SearchResults(shown, view.held(hit.id for hit in found), mode, [])
    )


def query_for(view: View, asked: Question) -> Query:
    db, wanted = view.db, filters.resolve(view, asked.filter)
    closings = view.closings(wanted.as_of or date.today())
    gone, only_notes = (
        closed.gone_with(view, closings.closed),
        not (wanted.wants("memory") or wanted.wants("passage")),
    )
    query = Query(
        asked.text,
        [] if only_notes else view.project_ids,
        asked.limit,
        wanted,
        audience=view.audience,
        full_hashes=hashes.starting_with(db, asked.text),
        levels=view.levels,
        message_levels={key: restriction.level for key, restriction in view.restrictions.items()},
        closed=closings.closed,
        excluded_passages=passages.numbers_of(db, {*view.hidden_messages, *asked.in_view}) | gone.passages,
    )
    others = _public_elsewhere(view, wanted) if view.scope == "project" and not only_notes else []
    if asked.text.strip():
        private, stand_ins = _private(view, query)
        others += [*stand_ins, *_to_ask_about(view, query, [*asked.in_view, *gone.cited])]
        query = replace(query, excluded_occurrences=private | gone.occurrences)
    with_notes = wanted.wants("note") and wanted.session_ids is None
    return replace(query, in_memory=note_documents.index(view, closings, with_notes, tuple(others)))


def _closed_supports(view: View, hit: Hit, closings: Corrections) -> list[str]:
    if not (closings.closed and hit.kind == MemoryKind.REFLECTION and hit.project_id):
        return []
    return [
        id
        for id in occurrences.supports_of_memory(view.db, [hit.project_id], hit.id)
        if id in closings.closed
    ]


def _to_ask_about(view: View, query: Query, in_view: Collection[Message]) -> list[InMemoryDocument]:
    """Sensitive passages, as documents of their own, so that they have no effect on any other."""
    if not (view.audience.can_confirm or view.audience.confirmed):
        return []
    keys = {
        message.key
        for message in view.hidden_messages
        if view.restrictions[message.key].level is Level.SENSITIVE
    }
    keys -= {message.key for message in in_view}
    held = [
        message
        for message in view.hidden_messages
        if message.key in keys and message.project_id in query.project_ids
    ]
    if query.filter.wants("memory"):  # one that a sensitive memory cites is shown as that
        citing = evidence.memories_citing(view.db, {message.entry_id for message in held})
        standing_for = {
            place for place, ids in citing.items() if Level.SENSITIVE in map(view.levels.get, ids)
        }
        cited = {message.key for message in held if (message.session, message.entry_id) in standing_for}
        held = [message for message in held if message.key not in cited]
    found = {passage for _, passage in passages.of_messages(view.db, held)}
    return [
        InMemoryDocument(items.of_passage(located, Level.SENSITIVE))
        for located in locate.locate(view.db, sorted(found), query.filter.session_ids)
    ]


def _public_elsewhere(view: View, wanted: Filter) -> list[InMemoryDocument]:
    db, ids = view.db, [id for id, level in view.levels.items() if level is Level.PUBLIC]
    others = (
        [project_id for project_id in projects.roots(db) if project_id not in view.project_ids] if ids else []
    )
    found = [items.of_memory(memory, Level.PUBLIC) for id in others for memory in memories.by_id(db, id, ids)]
    stored = [
        passage for id in ids for passage in passages.with_id(db, id) if view.level_of(id) is Level.PUBLIC
    ]
    found += [
        items.of_passage(located, Level.PUBLIC)
        for located in locate.locate(db, stored, wanted.session_ids)
        if located.message.project_id in others
    ]
    return list(map(InMemoryDocument, found))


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
    without = {key.id for key in occurrences.keys_of_memories(db, withheld)}
    stand_ins: dict[str, InMemoryDocument] = {}
    for occurrence_key in occurrences.keys_by_id(
        db, {id for key in lines for id in evidence.citing(db, key)} - without
    ):
        barred = never_shown if view.may_ask_about(occurrence_key.memory_id) else private
        cited = evidence.cited_by(db, occurrence_key.id)
        if len(others := [key for key in cited if (key.entry_id, key.timestamp) not in barred]) == len(cited):
            continue
        without.add(occurrence_key.id)
        if (
            occurrence_key.session.project_id in query.project_ids
            and occurrence_key.memory_id not in stand_ins
        ):
            [memory] = memories.by_id(db, occurrence_key.session.project_id, [occurrence_key.memory_id])
            sources = MemoryTokenizer(db).tokens_of_sources(
                occurrence_key.session, [key.entry_id for key in others]
            )
            stand_ins[memory.id] = InMemoryDocument(
                items.of_memory(memory, query.level_of(memory.id)), "", sources
            )
    return without, list(stand_ins.values())

"""The duplicates and passages that are closed together with a memory or a passage."""

from __future__ import annotations

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from omwatch.lookup.view import View
from omwatch.model.message import SPOKEN
from omwatch.notes.store import CloseTarget
from omwatch.repositories import grouping
from omwatch.search import duplicates, tokenize
from omwatch.store import memories, messages, occurrences, passages, projects
from omwatch.store.messages import Message

_COMPARED = 2000  # the newest memories of each status and relevance
_CHARACTERS = 2000
_MAX_MISSING = 0.5  # of its terms


class ClosedRows(NamedTuple):
    """What a search leaves out because it is closed."""

    occurrences: set[int]
    passages: set[int]
    cited: list[Message]


def gone_with(view: View, ids: Collection[str]) -> ClosedRows:
    """An observation takes the passages that it cites. A reflection takes neither observations nor passages."""
    if not ids:
        return ClosedRows(set(), set(), [])
    db, stored = view.db, occurrences.keys_of_memories(view.db, ids)
    cited = [
        message
        for key in stored
        if key.is_observation and key.session.project_id in view.project_ids
        for message in messages.of_entries(db, key.session, occurrences.sources_of(db, key.id))
    ]
    named = {passage.number for id in ids for passage in passages.with_id(db, id)}
    return ClosedRows({key.id for key in stored}, named | passages.numbers_of(db, cited), cited)


def messages_of(view: View) -> list[Message]:
    """The messages that have a closed passage, or that a closed observation cites."""
    closed = view.closings(date.today()).closed
    keys = {passage.key for id in closed for passage in passages.with_id(view.db, id)}
    return [*messages.with_keys(view.db, keys), *gone_with(view, closed).cited]


def close_target(view: View, id: str) -> CloseTarget:
    """What to close for a memory or a passage: itself, its duplicates, and the passages that restate it."""
    db, members = view.db, grouping.members(projects.record_of(view.db), view.project.id)
    holder = next(
        (project_id for project_id in view.project_ids if view.stored_ids([project_id], id)), view.project.id
    )
    scopes = view.note_scopes if holder in members else view.scopes_of(holder)
    same = [
        other.id
        for memory in memories.by_id(db, holder, [id])
        for project_id in view.project_ids
        for other in memories.newest_of_each_sort(db, project_id, _COMPARED)
        if view.sees(other.id) and duplicates.are_same(memory.content, other.content)
    ]
    ids = [id, *same]
    return CloseTarget(dict.fromkeys([*ids, *_restatements(view, id, ids)], scopes.home), scopes.link)


def _restatements(view: View, id: str, ids: Collection[str]) -> list[str]:
    """Where the user or the assistant says it again, in the exchanges that these come from."""
    db, terms = view.db, tokenize.terms(view.words_of(id, _CHARACTERS))
    cited = gone_with(view, ids).cited
    said = messages.with_keys(db, {passage.key for passage in passages.with_id(db, id)})
    around = messages.in_exchanges(db, {message.exchange for message in (*cited, *said)})
    others = [message for message in {*around} - {*cited} if message.project_id in view.project_ids]

    def restates(text: str) -> bool:
        tokens = f" {tokenize.indexable(text)} "
        lacking = [term for term in terms if not any(f" {token} " in tokens for token in term.tokens)]
        lacks_a_name_or_number = any(term.is_name or not term.spellings[0].isalpha() for term in lacking)
        return len(lacking) < _MAX_MISSING * len(terms) and not lacks_a_name_or_number

    found = {passage.id for _, passage in passages.of_messages(db, others, SPOKEN) if restates(passage.text)}
    return sorted(filter(view.sees, found))

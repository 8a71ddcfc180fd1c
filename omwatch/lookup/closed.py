"""What closing a memory or a passage takes with it, and what it leaves marked."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from omwatch.archive import memories, messages, occurrences, passages, projects
from omwatch.archive.messages import Message
from omwatch.lookup.view import View
from omwatch.notes.store import Ending
from omwatch.repositories import grouping
from omwatch.search import duplicates

_COMPARED = 5000  # of a project's memories, the newest


class Gone(NamedTuple):
    """From search."""

    occurrences: set[int]
    messages: list[Message]


def gone_with(view: View, ids: Collection[str]) -> Gone:
    """An observation takes the passages that it cites. A reflection leaves its observations, and so theirs."""
    if not ids:
        return Gone(set(), [])
    db, stored = view.db, occurrences.keys_of_memories(view.db, ids)
    cited = [
        message
        for each in stored
        if each.is_observation and each.session.project_id in view.project_ids
        for message in messages.of_entries(db, each.session, occurrences.sources_of(db, each.id))
    ]
    named = messages.with_keys(db, {each.key for id in ids for each in passages.with_id(db, id)})
    return Gone({each.id for each in stored}, [*cited, *named])


def ending_of(view: View, id: str) -> Ending:
    """Of a memory or a passage, with the memories that say the same: search shows them as one hit."""
    db, members = view.db, grouping.members(projects.record_of(view.db), view.project.id)
    holder = next((each for each in view.project_ids if view.stored_ids([each], id)), view.project.id)
    scopes = view.note_scopes if holder in members else view.scopes_of(holder)
    same = [
        other.id
        for memory in memories.by_id(db, holder, [id])
        for project_id in view.project_ids
        for other in memories.newest_where(db, project_id, "TRUE", {}, _COMPARED)
        if view.sees(other.id) and duplicates.are_same(memory.content, other.content)
    ]
    return Ending(dict.fromkeys([id, *same], scopes.home), scopes.link)

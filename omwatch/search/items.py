"""Stored memories and passages as items."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date, timedelta

from omwatch.model.audience import Level
from omwatch.model.entry import MemoryKind
from omwatch.model.item import Item
from omwatch.model.status import MemoryStatus
from omwatch.search import locate, tokenize
from omwatch.search.locate import LocatedPassage
from omwatch.search.query import Query
from omwatch.secrets.redact import scrub
from omwatch.store import memories
from omwatch.store.database import Database
from omwatch.store.memories import Memory
from omwatch.store.passages import Passage
from omwatch.system import clock

_MEMORY_CHARACTERS = 2000


def of_memory(memory: Memory, privacy: Level, appearances: Collection[tuple[str, str]] = ()) -> Item:
    # An observation gives its own time, and may be recorded long after that.
    has_own_time = memory.timestamp and tokenize.date_words(memory.timestamp)
    said_at = (
        memory.timestamp[:16].replace("T", " ")
        if memory.timestamp and has_own_time
        else clock.local(memory.recorded_at)
    )
    return Item(
        id=memory.id,
        kind=memory.kind,
        text=scrub(memory.content, _MEMORY_CHARACTERS),
        date=_day_of(said_at),
        order=memory.recorded_at,
        said_at=_credible(said_at) if memory.recorded_at or has_own_time else "",
        privacy=privacy,
        status=memory.status,
        project_id=memory.project_id,
        session_id=memory.session_id,
        entry_id=memory.first_source,
        first_recorded=memory.first_at,
        appearances=appearances,
        relevance=memory.grade if memory.kind is MemoryKind.OBSERVATION else None,
    )


def of_passage(located: LocatedPassage, privacy: Level) -> Item:
    passage, message, time = located.passage, located.message, located.time
    position = message.position or time
    local_time = clock.local(time)
    return Item(
        id=passage.id,
        kind="passage",
        text=passage.text,
        date=_day_of(local_time),
        order=position,
        said_at=position and _credible(local_time if position == time else clock.local(position), local_time),
        privacy=privacy,
        status=MemoryStatus.OFF_BRANCH
        if all(copy.is_off_branch for copy in located.copies)
        else MemoryStatus.ACTIVE,
        project_id=message.project_id,
        session_id=message.session_id,
        entry_id=message.entry_id,
        first_recorded=time,
        agent=located.session.agent,
        role=passage.role,
        time=time or None,
    )


def memories_for(db: Database, query: Query, keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Item]:
    """The memories among these that the query may find, by project id and memory id."""
    by_project = defaultdict(set)
    for project_id, id in keys:
        by_project[project_id].add(id)
    found = {}
    for project_id, ids in by_project.items():
        appearances = memories.appearances(db, project_id, ids) if query.filter.has_days_or_sessions else {}
        for memory in memories.by_id(db, project_id, ids):
            item = of_memory(memory, query.level_of(memory.id), appearances.get(memory.id, ()))
            if query.filter.matches(item) and query.allows(item):
                found[project_id, memory.id] = item
    return found


def passages_for(db: Database, query: Query, stored: Iterable[Passage]) -> list[tuple[Item, LocatedPassage]]:
    """The passages that the query may find. If passages are not wanted, they still count as memories' evidence."""
    wanted = replace(query.filter, kind=None)
    allowed = (passage for passage in stored if passage.number not in query.excluded_passages)
    found = [
        (of_passage(located, query.level_of(located.passage.id, located.passage.key)), located)
        for located in locate.locate(db, allowed, wanted.session_ids)
    ]
    return [(item, located) for item, located in found if wanted.matches(item)]


def _credible(*local_times: str) -> str:
    """The first that is not in the future. What was said under a clock that ran ahead overturns nothing."""
    limit = _tomorrow(date.today())
    return next((time for time in local_times if time[:10] <= limit), "0")


@functools.lru_cache(maxsize=1)
def _tomorrow(today: date) -> str:
    return str(today + timedelta(days=1))


def _day_of(time: str) -> str:
    return time[:10] if time[:1].isdigit() else "undated"

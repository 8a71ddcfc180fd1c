"""One result of a search."""

from __future__ import annotations

from dataclasses import dataclass

from omwatch.model.audience import Level
from omwatch.model.entry import MemoryKind
from omwatch.model.status import MemoryStatus
from omwatch.search import tokenize
from omwatch.secrets.redact import scrub
from omwatch.store.memories import Memory
from omwatch.store.messages import Message
from omwatch.store.passages import Passage
from omwatch.system import clock

_SHOWN_CHARACTERS = 2000


@dataclass(frozen=True)
class Hit:
    id: str
    kind: str
    text: str
    status: str
    date: str
    relevance: str | None
    project_id: str | None
    """None for a note, which has a scope instead."""
    scope: str = "project"
    type: str | None = None
    privacy: Level = Level.PROJECT
    score: float = 0.0
    coverage: float = 0.0
    share: float = 0.0
    """Of the query's terms, how many it holds; `coverage` weighs them by rarity."""
    session_id: str | None = None
    entry_id: str | None = None
    """For a memory, an entry that it cites."""
    agent: str | None = None
    role: str | None = None
    time: str | None = None
    """Of a passage, in the stored form."""
    excerpt: str | None = None
    """For a memory: what matched in a passage that it cites, where its own words say less."""
    excerpt_privacy: Level | None = None
    count: int = 1
    """How many near-duplicates it stands for, itself included."""
    later_than: str | None = None
    """The id of an earlier hit that names the same thing."""
    replaces: tuple[str, ...] = ()
    """For a note: the closed notes and memories that it took the place of."""
    rests_on_closed: tuple[str, ...] = ()
    """For a reflection: those of its observations that have been closed."""


def of_memory(memory: Memory, privacy: Level) -> Hit:
    day = memory.timestamp if tokenize.date_words(memory.timestamp or "") else clock.local(memory.recorded_at)
    return Hit(
        id=memory.id,
        kind=memory.kind,
        text=scrub(memory.content, _SHOWN_CHARACTERS),
        status=memory.status,
        date=_date(day),
        relevance=memory.grade if memory.kind is MemoryKind.OBSERVATION else None,
        project_id=memory.project_id,
        privacy=privacy,
        session_id=memory.session_id,
        entry_id=memory.first_source,
    )


def of_passage(passage: Passage, message: Message, agent: str, time: str, privacy: Level) -> Hit:
    return Hit(
        id=passage.id,
        kind="passage",
        text=passage.text,
        status=MemoryStatus.ACTIVE,
        date=_date(clock.local(time)),
        relevance=None,
        project_id=message.project_id,
        privacy=privacy,
        session_id=message.session_id,
        entry_id=message.entry_id,
        agent=agent,
        role=passage.role,
        time=time or None,
    )


def when(found: Hit) -> str:
    """A note has only a day, and sorts as the last of it."""
    return found.time or (f"{found.date}~" if found.date[0].isdigit() else "")


def _date(time: str | None) -> str:
    return time[:10] if time and time[0].isdigit() else "undated"

"""One result of a search."""

from __future__ import annotations

from dataclasses import dataclass

from omwatch import clock
from omwatch.archive.memories import Memory
from omwatch.ledger.entry import Kind
from omwatch.privacy import Level
from omwatch.scrub import scrub
from omwatch.search import words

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


def of_memory(memory: Memory, privacy: Level) -> Hit:
    day = memory.timestamp if words.date_words(memory.timestamp or "") else clock.local(memory.recorded_at)
    return Hit(
        id=memory.id,
        kind=memory.kind,
        text=scrub(memory.content, _SHOWN_CHARACTERS),
        status=memory.status,
        date=day[:10] if day and day[0].isdigit() else "undated",
        relevance=memory.grade if memory.kind is Kind.OBSERVATION else None,
        project_id=memory.project_id,
        privacy=privacy,
    )

"""A note, a memory or a passage, in the one form in which it is filtered, ranked and disclosed."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from omwatch.model.audience import Level

KINDS = ("note", "memory", "passage")


@dataclass(frozen=True, kw_only=True)
class Item:
    id: str
    kind: str
    """`note`, `passage`, or for a memory `observation` or `reflection`."""
    text: str
    date: str
    """The day to show, or `undated`."""
    order: str
    """Sorts items from the earliest to the latest: a memory's time, a passage's position, or a note's day."""
    said_at: str = ""
    """The local time, to the minute. It comes before `order` in deciding which statement is later."""
    privacy: Level = Level.PROJECT
    status: str = "active"
    project_id: str | None = None
    """None for a note, which has a scope instead."""
    scope: str = "project"
    session_id: str | None = None
    entry_id: str | None = None
    """For a memory, the first entry that it cites."""
    first_recorded: str = ""
    appearances: Collection[tuple[str | None, str]] = ()
    """The session id and the day of each copy or repeat. If this is empty, the item's own count."""

    # Of a note
    type: str | None = None
    replaces: tuple[str, ...] = ()
    """The closed notes, memories and passages that it took the place of."""

    # Of a memory
    relevance: str | None = None

    # Of a passage
    agent: str | None = None
    role: str | None = None
    time: str | None = None

    @property
    def is_memory(self) -> bool:
        return self.kind not in KINDS


@dataclass(frozen=True, kw_only=True)
class Hit(Item):
    """An item that a search has found."""

    score: float = 0.0
    coverage: float = 0.0
    """The share of the query's terms that it holds, weighted by rarity."""
    share: float = 0.0
    """The same share, unweighted."""
    excerpt: str | None = None
    """For a memory: what matched in a passage that it cites, where its own words say less."""
    excerpt_privacy: Level | None = None
    count: int = 1
    """How many near-duplicates it stands for, itself included."""
    later_than: str | None = None
    """The id of an earlier hit that names the same thing."""

    @classmethod
    def of(cls, item: Item) -> Hit:
        return item if isinstance(item, Hit) else cls(**vars(item))

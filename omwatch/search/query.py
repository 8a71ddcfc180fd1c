"""What a search asks for, and what it may find."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from omwatch.model.audience import Level
from omwatch.model.message import Role
from omwatch.search import tokenize
from omwatch.search.note_index import InMemoryIndex
from omwatch.search.tokenize import Term
from omwatch.system import clock

KINDS = ("note", "memory", "passage")


class Key(NamedTuple):
    """Names a memory by its project and id, or a loose document by None and its id."""

    project_id: str | None
    id: str


class Nearest(NamedTuple):
    """A question for the model: the `limit` nearest memories and passages, and how near these others are."""

    query: str
    limit: int
    projects: Sequence[str]
    memories: Sequence[Key]
    passage_projects: Sequence[int]
    passages: Sequence[int]
    loose: Mapping[str, str]
    """By id, texts that have no stored vector, the most wanted first."""


class Closeness(NamedTuple):
    cosine: float
    contrast: float
    """The cosine once what all of the project's texts have in common is taken away."""


class Neighbourhood(NamedTuple):
    memories: dict[Key, Closeness]
    """With the loose documents."""
    passages: dict[int, Closeness]


Similarity = Callable[[Nearest], Neighbourhood | None]
"""None if the model is unavailable."""


@dataclass(frozen=True)
class Filters:
    kind: str | None = None
    since: date | None = None
    until: date | None = None
    as_of: date | None = None
    """Unlike `until`, it goes by when a memory was first recorded."""
    session_ids: Collection[str] | None = None
    roles: Collection[Role] = frozenset(Role)
    """Of passages."""

    def wants(self, kind: str) -> bool:
        return self.kind in (None, kind)

    @property
    def narrows_place(self) -> bool:
        return bool(self.since or self.until) or self.session_ids is not None

    @property
    def narrows(self) -> bool:
        return self.narrows_place or bool(self.as_of) or len(self.roles) < len(Role)

    @functools.cached_property
    def recorded_before(self) -> str:
        return clock.end_of(self.as_of)

    @functools.cached_property
    def span(self) -> tuple[str, str]:
        """The first time that a passage may have, and the first that it may not."""
        return clock.start_of(self.since), min(clock.end_of(self.until), self.recorded_before)

    @property
    def days(self) -> tuple[str, str]:
        """The first and the last."""
        return str(self.since or ""), str(self.until or clock.END_OF_TIME)

    def has_day(self, day: str) -> bool:
        return self.days[0] <= day.replace("undated", "") <= self.days[1]


@dataclass(frozen=True)
class Query:
    text: str
    project_ids: Sequence[str]
    limit: int
    filters: Filters = field(default_factory=Filters)
    loose: InMemoryIndex = field(default_factory=InMemoryIndex)
    without: Collection[int] = ()
    """Occurrences whose words the asker may not match."""
    without_passages: Collection[int] = frozenset()
    """Likewise, with those that the asker has in view already."""
    level_of: Callable[[str], Level] = lambda _id: Level.PROJECT
    """Of a memory or a passage."""
    allows: Callable[[str, Level], bool] = lambda _id, _level: True
    shows: Callable[[str, Level], bool] = lambda _id, level: level in (Level.PUBLIC, Level.PROJECT)
    """Of what it allows, what needs no confirmation. Nothing else is counted, accompanied or made to give way."""
    strict: bool = True
    """Without it, weak hits are kept, for a caller that has a test of its own."""

    @functools.cached_property
    def terms(self) -> list[Term]:
        return tokenize.terms(self.text)

    @functools.cached_property
    def style(self) -> tokenize.Style:
        return tokenize.style_of(self.text)

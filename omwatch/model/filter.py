"""What narrows a search or a list. `Filter.matches` decides for every kind of item."""

from __future__ import annotations

import functools
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date

from omwatch.model.item import Item
from omwatch.model.message import Role
from omwatch.system import clock


@dataclass(frozen=True)
class Filter:
    kind: str | None = None
    has_memories: bool = True
    note_type: str | None = None
    """Match only notes about this type of subject. `note` stands for any."""
    roles: Collection[Role] = frozenset(Role)
    """Applies to passages only."""
    since: date | None = None
    until: date | None = None
    as_of: date | None = None
    """Unlike `until`, this goes by when an item was first recorded."""
    session: str | None = None
    """An id, the start of one, or a session's file."""
    agent: str | None = None
    file: str | None = None
    session_ids: Collection[str] | None = None
    """The sessions that the three fields above leave, or None for all. `lookup.filters.resolve` sets it."""

    def matches(self, item: Item) -> bool:
        first_day, last_day = self.days
        return (
            self.wants("memory" if item.is_memory else item.kind)
            and self.note_type in (None, "note", item.type)
            and (item.kind != "passage" or item.role in self.roles)
            and item.first_recorded < self.recorded_before
            and any(
                (self.session_ids is None or session_id in self.session_ids)
                and first_day <= day.replace("undated", "") <= last_day
                for session_id, day in item.appearances or [(item.session_id, item.date)]
            )
        )

    def wants(self, kind: str) -> bool:
        return (
            kind == "note"
            if self.note_type
            else self.kind in (None, kind) and (self.has_memories or kind != "memory")
        )

    @property
    def has_days_or_sessions(self) -> bool:
        return bool(self.since or self.until) or self.session_ids is not None

    @property
    def rejects_some(self) -> bool:
        """Whether it can reject an item of a kind that it wants."""
        return replace(self, kind=None) != Filter()

    @functools.cached_property
    def recorded_before(self) -> str:
        return clock.end_of(self.as_of)

    @functools.cached_property
    def span(self) -> tuple[str, str]:
        """The first time that a passage may have, and the first that it may not."""
        return clock.start_of(self.since), min(clock.end_of(self.until), self.recorded_before)

    @functools.cached_property
    def days(self) -> tuple[str, str]:
        """The first day and the last."""
        return str(self.since or ""), str(self.until or clock.END_OF_TIME)

"""The types of text that may leave omwatch."""

from __future__ import annotations

from typing import NewType, TypedDict

from omwatch.model.audience import Level

Disclosed = NewType("Disclosed", str)
"""Stored text that was checked against its audience and masked. Only `lookup/disclosure.py` makes one."""


class HitJson(TypedDict):
    id: str
    kind: str
    text: Disclosed
    status: str
    date: str
    relevance: str | None
    project_id: str | None
    project: str | None
    scope: str
    type: str | None
    privacy: Level
    score: float
    coverage: float
    share: float
    session_id: str | None
    title: Disclosed | None
    """The title of its session."""
    entry_id: str | None
    agent: str | None
    role: str | None
    time: str | None
    excerpt: Disclosed | None
    excerpt_privacy: str | None
    count: int
    later_than: str | None
    replaces: list[str]
    rests_on_closed: list[str]
    code_changed: bool
    """Whether most of the lines that its exchange wrote are gone from the repository."""

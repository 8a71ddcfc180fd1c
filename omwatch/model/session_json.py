"""A session and a passage as they appear in results."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from omwatch.model.disclosed import Disclosed


class SessionJson(TypedDict):
    id: str
    agent: str
    title: Disclosed
    started: str | None
    ended: str | None
    file: str | None
    exists: bool
    resume: str | None
    project: str
    written: list[str]
    read: list[str]
    spawned_by: str | None
    title_privacy: str
    forked_from: str | None
    kind: str
    branch: Disclosed | None
    commits: list[str]
    pull_requests: list[Disclosed]
    outcome: Disclosed
    outcome_privacy: str
    helpers: int
    """Its subagents, and the repeated runs that it stands for."""
    repeats: int
    messages: int
    edit: NotRequired[str | None]
    """In a list for a file: the passage of its last edit of that. Null if it only read it."""


class PassageJson(TypedDict):
    id: str
    role: str
    text: Disclosed
    entry_id: str
    time: str | None
    continues: bool
    off_branch: bool
    task: bool

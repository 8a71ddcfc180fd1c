"""Hits and excerpts as they appear in results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict

from omwatch.context import outcomes
from omwatch.lookup.view import View
from omwatch.search.hit import Hit
from omwatch.store import projects


class ExcerptJson(TypedDict):
    id: str
    text: str


class HitJson(TypedDict):
    id: str
    kind: str
    text: str
    status: str
    date: str
    relevance: str | None
    project_id: str | None
    project: str | None
    scope: str
    type: str | None
    privacy: str
    score: float
    coverage: float
    share: float
    session_id: str | None
    entry_id: str | None
    agent: str | None
    role: str | None
    time: str | None
    excerpt: str | None
    excerpt_privacy: str | None
    count: int
    later_than: str | None
    replaces: list[str]
    rests_on_closed: list[str]


class HintJson(TypedDict):
    at: str
    session: str
    signal: str
    outcome: str | None


def hit_json(view: View, found: Hit) -> HitJson:
    return {
        "id": found.id,
        "kind": found.kind,
        "text": found.text,
        "status": found.status,
        "date": found.date,
        "relevance": found.relevance,
        "project_id": found.project_id,
        "scope": found.scope,
        "type": found.type,
        "privacy": found.privacy,
        "score": found.score,
        "coverage": found.coverage,
        "share": found.share,
        "session_id": found.session_id,
        "entry_id": found.entry_id,
        "agent": found.agent,
        "role": found.role,
        "time": found.time,
        "excerpt": found.excerpt,
        "excerpt_privacy": found.excerpt_privacy,
        "count": found.count,
        "later_than": found.later_than,
        "replaces": list(found.replaces),
        "rests_on_closed": list(found.rests_on_closed),
        "project": str(projects.root_of(view.db, found.project_id)) if found.project_id else None,
    }


def excerpts(found: Iterable[tuple[str, str]]) -> list[ExcerptJson]:
    return [{"id": id, "text": text} for id, text in found]


def hints_tried(history: Iterable[outcomes.Trial]) -> list[HintJson]:
    return [
        {"at": each.given_at, "session": each.session_id, "signal": each.signal, "outcome": each.outcome}
        for each in history
    ]

"""Excerpts and hints as they appear in results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict

from omwatch.context import outcomes
from omwatch.model.disclosed import Disclosed


class ExcerptJson(TypedDict):
    id: str
    text: Disclosed


class HintJson(TypedDict):
    at: str
    session: str
    signal: str
    outcome: str | None


def excerpts(found: Iterable[tuple[str, Disclosed]]) -> list[ExcerptJson]:
    return [{"id": id, "text": text} for id, text in found]


def hints_tried(history: Iterable[outcomes.Trial]) -> list[HintJson]:
    return [
        {"at": each.given_at, "session": each.session_id, "signal": each.signal, "outcome": each.outcome}
        for each in history
    ]

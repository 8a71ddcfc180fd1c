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
        {"at": trial.given_at, "session": trial.session_id, "signal": trial.signal, "outcome": trial.outcome}
        for trial in history
    ]

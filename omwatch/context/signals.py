"""Signs that the agent is in trouble, from what it did in the last few minutes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from omwatch.context import failures
from omwatch.model.entry import Action, ActionKind
from omwatch.system.config import HintsConfig

# Pi's own tools, and Lean Context's under any prefix.
_FILE_TOOLS = {"write": re.compile(r"write|edit|.*ctx_(edit|patch)"), "read": re.compile(r"read|.*ctx_read")}
_KEPT_CHARACTERS = 4000


class SignalKind(StrEnum):
    """The kinds of signal, ordered by how much they deserve a hint."""

    ERROR_LOOP = "error_loop"
    RETRY_LOOP = "retry_loop"
    EDIT_BURST = "edit_burst"
    CONTEXT_PRESSURE = "context_pressure"

    @property
    def counts(self) -> str:
        return {SignalKind.EDIT_BURST: "write", SignalKind.CONTEXT_PRESSURE: "read"}.get(self, "error")


@dataclass(frozen=True)
class Event:
    call_id: str
    at: float
    what: str
    """`error`, `write` or `read`."""
    subject: str
    """The error's text, or the file."""


@dataclass(frozen=True)
class Signal:
    kind: SignalKind
    count: int
    subjects: tuple[str, ...]
    """Newest first, each once."""


def event_of(action: Action, at: float) -> Event | None:
    if action.act is ActionKind.ERROR:
        return Event(action.call_id, at, "error", _ends(action.text))
    if action.act is ActionKind.SUCCESS and (failure := failures.failure_in(action.tool, _ends(action.text))):
        return Event(action.call_id, at, "error", failure)
    if action.act is ActionKind.CALL:
        for what, tools in _FILE_TOOLS.items():
            if tools.fullmatch(action.tool):
                path = action.arguments.get("path") or action.arguments.get("file_path")
                return Event(action.call_id, at, what, path[:500] if isinstance(path, str) else "")
    return None


def _ends(text: str) -> str:
    if len(text) <= 2 * _KEPT_CHARACTERS:
        return text
    return f"{text[:_KEPT_CHARACTERS]}\n{text[-_KEPT_CHARACTERS:]}"


def derive(events: Iterable[Event], now: float, settings: HintsConfig) -> list[Signal]:
    recent = sorted(
        (event for event in events if now - event.at <= settings.window_seconds), key=lambda event: event.at
    )
    signals: dict[str, Signal] = {}
    for kind in SignalKind:
        subjects = [event.subject for event in reversed(recent) if event.what == kind.counts]
        if len(subjects) >= getattr(settings, kind):
            signals.setdefault(
                kind.counts, Signal(kind, len(subjects), tuple(filter(None, dict.fromkeys(subjects))))
            )
    return list(signals.values())

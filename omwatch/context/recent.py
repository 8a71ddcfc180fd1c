"""The recent events of each live session, and the hints just given to it. They are kept in memory only."""

from __future__ import annotations

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from omwatch.context import signals
from omwatch.context.signals import Event, Signal, SignalKind
from omwatch.store.ledgers import SessionKey
from omwatch.system.config import HintsConfig

_MAX_SESSIONS = 64
_MAX_EVENTS = 100


@dataclass
class _Window:
    events: dict[tuple[str, str], Event] = field(default_factory=dict)
    raised: set[SignalKind] = field(default_factory=set)
    given: set[str] = field(default_factory=set)


class RecentActivity:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._windows: dict[SessionKey, _Window] = {}

    def add(self, session: SessionKey, event: Event, settings: HintsConfig) -> list[Signal]:
        """Returns the signals that this event raised. An error that a hook reported and the ledger repeats is one."""
        with self._lock:
            window = self._window(session)
            window.events.setdefault((event.what, event.call_id), event)
            if len(window.events) > _MAX_EVENTS:
                del window.events[next(iter(window.events))]
            current = signals.derive(window.events.values(), time.time(), settings)
            before, window.raised = window.raised, {signal.kind for signal in current}
            return [signal for signal in current if signal.kind not in before]

    def signals(self, settings: HintsConfig) -> dict[SessionKey, list[Signal]]:
        with self._lock:
            now = time.time()
            found = {
                key: signals.derive(window.events.values(), now, settings)
                for key, window in self._windows.items()
            }
        return {session: current for session, current in found.items() if current}

    def claim(self, session: SessionKey, memory_id: str) -> bool:
        """False if it was given already. The ledger will say so too, but parallel tool calls ask before it does."""
        with self._lock:
            given = self._window(session).given
            new = memory_id not in given
            given.add(memory_id)
            return new

    def forget(self, session_ids: Collection[str]) -> None:
        with self._lock:
            self._windows = {
                key: window for key, window in self._windows.items() if key.id not in session_ids
            }

    def _window(self, session: SessionKey) -> _Window:
        self._windows[session] = self._windows.pop(session, _Window())
        if len(self._windows) > _MAX_SESSIONS:
            del self._windows[next(iter(self._windows))]
        return self._windows[session]

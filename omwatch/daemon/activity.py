"""Live tool calls: the signals that they raise, and their lines in the audit log.

The writer only queues those lines. They are written by the thread of a flush or by the watcher, whichever is first.
"""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from omwatch.context import signals
from omwatch.context.recent import RecentActivity
from omwatch.context.signals import Signal
from omwatch.model.entry import Action, ActionKind, Entry
from omwatch.paths import Paths
from omwatch.privacy.admission import Admitted
from omwatch.sources import pi
from omwatch.store.ledgers import SessionKey
from omwatch.system import audit, clock, manifest
from omwatch.system.config import HintsConfig

_REMEMBERED_CALLS = 10_000
_TIMEOUT_SECONDS = 0.1


class TimedAction(NamedTuple):
    session: SessionKey
    action: Action
    at: float


class _Line(NamedTuple):
    event: str
    session: SessionKey
    fields: dict[str, str | float]


class ActivityMonitor:
    def __init__(self, paths: Paths, settings: Callable[[], HintsConfig]) -> None:
        self._paths, self._settings = paths, settings
        self._recent = RecentActivity()
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._unwritten: list[_Line] = []
        self._calls: dict[tuple[str, float], None] = {}

    def actions_in(self, session: SessionKey, entries: Iterable[Admitted]) -> list[TimedAction]:
        """The recent tool calls. Older ones are skipped, since a new ledger is read from its start."""
        oldest = time.time() - self._settings().window_seconds
        recent = ((admitted, at) for admitted in entries if (at := _seconds(admitted)) >= oldest)
        return [TimedAction(session, action, at) for entry, at in recent for action in pi.actions_in(entry)]

    def add(self, done: Iterable[TimedAction]) -> None:
        for session, action, at in done:
            if action.act is ActionKind.CALL and self._is_new_call(action.call_id, at):
                self._queue("tool_call", session, tool=action.tool, input=_subject(action))
            if event := signals.event_of(action, at):
                for signal in self._recent.add(session, event, self._settings()):
                    self._queue("signal", session, signal=signal.kind, count=signal.count)

    def signals(self) -> dict[SessionKey, list[Signal]]:
        return self._recent.signals(self._settings())

    def claim_hint(self, session: SessionKey, memory_id: str, signal: Signal, weight: float) -> bool:
        """False if this session has just been given that memory."""
        if claimed := self._recent.claim(session, memory_id):
            self._queue("hint", session, id=memory_id, signal=signal.kind, weight=weight)
        return claimed

    def forget(self, session_ids: Collection[str]) -> None:
        self._recent.forget(session_ids)
        with self._lock:
            self._unwritten = [line for line in self._unwritten if line.session.id not in session_ids]

    def write_log(self) -> None:
        """While the log is being rewritten, the lines are left for the next call, since a flush must not wait."""
        if not (self._unwritten or self._writing.locked()):
            return
        if not self._writing.acquire(timeout=_TIMEOUT_SECONDS):
            return
        try:
            with self._lock:
                lines, self._unwritten = self._unwritten, []
            parts = manifest.parts(self._paths) if lines else []
            for event, session, fields in lines:
                if "guard" in parts or ("context" in parts and event != "tool_call"):
                    audit.record(self._paths.audit, event, session.id, session.project_id, **fields)
        finally:
            self._writing.release()

    def erase_from_log(self, session_ids: Collection[str]) -> None:
        with self._writing:
            for log in (self._paths.audit, self._paths.given_log):
                audit.erase(log, set(session_ids))

    def _is_new_call(self, call_id: str, at: float) -> bool:
        """A fork, a copy or a moved file shows the same call again."""
        with self._lock:
            is_new = (call_id, at) not in self._calls
            self._calls[call_id, at] = None
            if len(self._calls) > _REMEMBERED_CALLS:
                del self._calls[next(iter(self._calls))]
        return is_new

    def _queue(self, event: str, session: SessionKey, **fields: str | float) -> None:
        with self._lock:
            self._unwritten.append(_Line(event, session, fields))


def _subject(call: Action) -> str:
    plain = {
        name: argument for name, argument in call.arguments.items() if isinstance(argument, str | int | float)
    }
    return str(plain.get("command") or plain.get("path") or json.dumps(plain, ensure_ascii=False))


def _seconds(entry: Entry) -> float:
    timestamp = clock.normalise(entry.timestamp)
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0.0

"""What is made of the entries that pass through the writer, besides archiving them. Off entries never get here."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from datetime import datetime

from omwatch import audit, clock, manifest
from omwatch.archive.database import Database
from omwatch.archive.ledgers import Session
from omwatch.config import Config
from omwatch.hints import signals, trials
from omwatch.hints.recent import RecentActivity
from omwatch.hints.signals import Event
from omwatch.ledger import pi
from omwatch.ledger.entry import Act, Action, Entry
from omwatch.paths import Paths


class Observer:
    def __init__(self, paths: Paths, config: Callable[[], Config]) -> None:
        self._paths, self._config = paths, config
        self.windows = RecentActivity()

    def see(self, db: Database, session: Session, entries: Sequence[Entry], live: bool) -> None:
        trials.follow(db, session.id, entries)
        if not live:
            return
        # A live read of a ledger that is new to us starts with its history, which is backfill all the same.
        oldest = time.time() - self._config().hints.window_seconds
        for entry in entries:
            if entry.type == "message" and (at := _seconds(entry)) >= oldest:
                for action in pi.actions_in(entry):
                    self._see_action(session, action, at)

    def _see_action(self, session: Session, action: Action, at: float) -> None:
        if action.act is Act.CALL and "guard" in manifest.parts(self._paths):
            brief = {
                name: value
                for name, value in action.arguments.items()
                if isinstance(value, str | int | float)
            }
            subject = brief.get("command") or brief.get("path") or json.dumps(brief, ensure_ascii=False)
            self.record("tool_call", session, tool=action.tool, input=str(subject))
        if event := signals.event_of(action, at):
            self.add(session, event)

    def add(self, session: Session, event: Event) -> None:
        for signal in self.windows.add(session, event, self._config().hints):
            self.record("signal", session, signal=signal.kind, count=signal.count)

    def record(self, event: str, session: Session, **fields: str | float | None) -> None:
        if {"guard", "context"} & set(manifest.parts(self._paths)):
            audit.record(self._paths.audit, event, session.id, session.project_id, **fields)


def _seconds(entry: Entry) -> float:
    timestamp = clock.normalise(entry.timestamp)
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0.0

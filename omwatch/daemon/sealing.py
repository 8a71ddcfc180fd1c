"""Checkpoint the archive once the writer goes idle, and record how it then stands. See `store/witness.py`."""

from __future__ import annotations

import contextlib
import math
import time

from msgspec.structs import replace

from omwatch.paths import Paths
from omwatch.store import database, witness
from omwatch.store.checkpoints import Checkpoints
from omwatch.store.database import Database
from omwatch.store.witness import Condition, SafetyRecord, Witness

QUIET_SECONDS = 10.0


class Sealer:
    """Belongs to the writer's thread, and to one connection. Any thread may ask for the `condition`."""

    def __init__(self, db: Database, paths: Paths, checkpoints: Checkpoints) -> None:
        self._db, self._paths, self._checkpoints = db, paths, checkpoints
        last = witness.read(paths.state, Witness).condition
        self._condition: Condition = (
            "unchecked" if last == "corrupt" else last
        )  # it may have been repaired since
        self._sealed_changes = self._seen_changes = 0
        self._changed_at = time.monotonic()

    @property
    def condition(self) -> Condition:
        return "unchecked" if self._checkpoints.was_touched() else self._condition

    def note_condition(self, condition: Condition) -> None:
        self._checkpoints.accept_file()
        self._record(condition)

    def note_rolled_back(self) -> None:
        """Store that in the archive, before new commits make it look whole."""
        with database.transaction(self._db):
            witness.advance(self._db, self._paths.state)

    def seconds_to_seal(self) -> float:
        if (changes := self._db.total_changes()) != self._seen_changes:
            self._seen_changes, self._changed_at = changes, time.monotonic()
        return (
            math.inf
            if changes == self._sealed_changes
            else self._changed_at + QUIET_SECONDS - time.monotonic()
        )

    def seal(self) -> None:
        db, state = self._db, self._paths.state
        if db.total_changes() != self._sealed_changes:
            with database.transaction(db):
                witness.advance(db, state)
                copy = witness.read(state, SafetyRecord)
                grown = witness.inventory(db, copy.last_message, copy.last_occurrence)
                if self._condition == "corrupt" or witness.is_rolled_back(db, state):
                    grown = witness.larger(grown, witness.read(state, Witness).unprotected)
            self._seen_changes, self._changed_at = db.total_changes(), time.monotonic()
            if self._checkpoints.empty_wal():  # else a reader is in the way, and it is tried again later
                self._sealed_changes = self._seen_changes
                self._record(self.condition, generation=witness.generation(db), unprotected=grown)
                return
        self._record(self.condition)

    def _record(self, condition: Condition, **changes: object) -> None:
        """The rest of the record is not kept in memory: after a first reading it lists every session."""
        self._condition, old = condition, witness.read(self._paths.state, Witness)
        if (new := replace(old, condition=condition, stamp=self._checkpoints.stamp, **changes)) != old:
            with contextlib.suppress(OSError):  # a witness that is behind raises no false alarm
                witness.write(self._paths.state, new)

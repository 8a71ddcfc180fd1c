"""Whether a memory is among a project's Lean Context facts, and why not."""

from __future__ import annotations

from enum import StrEnum

from omwatch.archive.database import Database
from omwatch.config import LeanContextConfig
from omwatch.knowledge import facts, progress
from omwatch.knowledge.plan import Stage
from omwatch.ledger.entry import Kind
from omwatch.privacy import LEAN_CONTEXT
from omwatch.search.hit import Hit


class Store(StrEnum):
    TURNED_OFF = "turned_off"
    NOT_INSTALLED = "not_installed"
    PARKED = "parked"
    PAUSED = "paused"
    PENDING = "pending"
    SYNCED = "synced"


class Standing(StrEnum):
    PRESENT = "present"
    PRIVATE = "private"
    CLOSED = "closed"
    MINOR = "minor"
    """A low or medium observation, without `sync --all`."""
    EVICTED = "evicted"
    OVER_BUDGET = "over_budget"
    WAITING = "waiting"
    """For the store, which is behind or paused."""
    UNUSED = "unused"
    """There is no store to send it to."""


class Standings:
    """From omwatch's record of its last round. Lean Context is not asked."""

    def __init__(self, db: Database, project_id: str, settings: LeanContextConfig) -> None:
        self.progress = next(iter(progress.load(db, project_id)), None)
        self._stages = {
            facts.memory_id(key): each.stage for key, each in progress.sent(db, project_id).items()
        }
        self.store = self._state(settings)

    @property
    def present(self) -> list[str]:
        return [id for id, stage in self._stages.items() if stage in (Stage.PRESENT, Stage.REMOVING)]

    def of(self, memory: Hit) -> Standing:
        stage = self._stages.get(memory.id)
        if stage in (Stage.PRESENT, Stage.REMOVING):
            return Standing.PRESENT
        if not LEAN_CONTEXT.sees(memory.id, memory.privacy):
            return Standing.PRIVATE
        if memory.status == "closed":
            return Standing.CLOSED
        include_all = bool(self.progress and self.progress.include_all)
        if not facts.eligible(memory.relevance or Kind.REFLECTION, memory.status, include_all):
            return Standing.MINOR
        if stage is Stage.EVICTED:
            return Standing.EVICTED
        if self.store in (Store.PENDING, Store.PAUSED):
            return Standing.WAITING
        return Standing.OVER_BUDGET if self.store is Store.SYNCED else Standing.UNUSED

    def _state(self, settings: LeanContextConfig) -> Store:
        if settings.locate() is None:
            return Store.NOT_INSTALLED if settings.enabled else Store.TURNED_OFF
        if self.progress and self.progress.state is progress.State.PARKED:
            return Store.PARKED
        if self.progress and self.progress.state.paused:
            return Store.PAUSED
        return Store.SYNCED if self.progress and not self.progress.pending else Store.PENDING

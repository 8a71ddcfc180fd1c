"""Whether a memory is among a project's Lean Context facts, and why not."""

from __future__ import annotations

from enum import StrEnum

from omwatch.leanctx import facts, progress
from omwatch.leanctx.plan import FactStage
from omwatch.model.audience import LEAN_CONTEXT
from omwatch.model.disclosed import HitJson
from omwatch.model.entry import MemoryKind
from omwatch.store.database import Database
from omwatch.system.config import LeanContextConfig


class FactStore(StrEnum):
    TURNED_OFF = "turned_off"
    NOT_INSTALLED = "not_installed"
    PARKED = "parked"
    PAUSED = "paused"
    PENDING = "pending"
    SYNCED = "synced"


class FactStatus(StrEnum):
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


class FactStatuses:
    """Statuses from omwatch's record of its last round. Lean Context is not asked."""

    def __init__(self, db: Database, project_id: str, settings: LeanContextConfig) -> None:
        self.progress = next(iter(progress.load(db, project_id)), None)
        self._stages = {
            facts.memory_id(key): sent.stage for key, sent in progress.sent(db, project_id).items()
        }
        self.store = self._state(settings)

    @property
    def present(self) -> list[str]:
        return [id for id, stage in self._stages.items() if stage in (FactStage.PRESENT, FactStage.REMOVING)]

    def of(self, memory: HitJson) -> FactStatus:
        stage = self._stages.get(memory["id"])
        if stage in (FactStage.PRESENT, FactStage.REMOVING):
            return FactStatus.PRESENT
        if not LEAN_CONTEXT.sees(memory["id"], memory["privacy"]):
            return FactStatus.PRIVATE
        if memory["status"] == "closed":
            return FactStatus.CLOSED
        include_all = bool(self.progress and self.progress.include_all)
        if not facts.eligible(memory["relevance"] or MemoryKind.REFLECTION, memory["status"], include_all):
            return FactStatus.MINOR
        if stage is FactStage.EVICTED:
            return FactStatus.EVICTED
        if self.store in (FactStore.PENDING, FactStore.PAUSED):
            return FactStatus.WAITING
        return FactStatus.OVER_BUDGET if self.store is FactStore.SYNCED else FactStatus.UNUSED

    def _state(self, settings: LeanContextConfig) -> FactStore:
        if settings.locate() is None:
            return FactStore.NOT_INSTALLED if settings.enabled else FactStore.TURNED_OFF
        if self.progress and self.progress.state is progress.StoreState.PARKED:
            return FactStore.PARKED
        if self.progress and self.progress.state.paused:
            return FactStore.PAUSED
        return FactStore.SYNCED if self.progress and not self.progress.pending else FactStore.PENDING

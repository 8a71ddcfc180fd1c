"""Which memories become Lean Context facts, and how they read there."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from omwatch.model.entry import MemoryKind
from omwatch.model.status import MemoryStatus
from omwatch.notes.note import Note
from omwatch.secrets.redact import scrub
from omwatch.store.memories import Memory

KEY = re.compile(r"om:(observation|reflection|note):([0-9a-f]{12})")
NEWEST_FIRST = 20

_CONFIDENCE = {"low": 0.45, "medium": 0.60, "high": 0.80, "critical": 0.95, "reflection": 0.90}
_DROPPED_CONFIDENCE = 0.20
_DOUBTED_CONFIDENCE = 0.40  # Lean Context archives what is under 0.3
_CORRECTION_CONFIDENCE = 1.0
_TIER = {"reflection": 0, "critical": 0, "high": 1, "medium": 2, "low": 2}


@dataclass(frozen=True)
class Fact:
    category: str
    key: str
    value: str
    confidence: float

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.confidence:.2f} {self.value}".encode()).hexdigest()[:16]


def category_for(key: str) -> str | None:
    """The category that makes a row with this key ours. Lean Context's own summaries quote our keys."""
    found = KEY.fullmatch(key)
    return f"observational-memory-{found[1]}" if found else None


def memory_id(key: str) -> str:
    return key.rpartition(":")[2]


def fact_for(memory: Memory, rests_on_closed: bool = False) -> Fact:
    value, confidence = memory.content, _CONFIDENCE[memory.grade]
    if memory.kind is MemoryKind.OBSERVATION:
        value = f"{memory.timestamp} [{memory.grade}] {value}"
    if rests_on_closed:
        value, confidence = f"[outdated: rests on a closed memory] {value}", _DOUBTED_CONFIDENCE
    if memory.status is MemoryStatus.OFF_BRANCH:
        value, confidence = f"[off-branch] {value}", _DOUBTED_CONFIDENCE
    if memory.status is MemoryStatus.DROPPED:
        value, confidence = f"[historical:dropped] {value}", _DROPPED_CONFIDENCE
    return Fact(
        f"observational-memory-{memory.kind}", f"om:{memory.kind}:{memory.id}", scrub(value), confidence
    )


def correction(note: Note) -> Fact:
    """The fact for a correction, which takes the rank of the memory that it replaced."""
    value = scrub(f"{note.since or ''} [current] {note.statement}".lstrip())
    return Fact("observational-memory-note", f"om:note:{note.id}", value, _CORRECTION_CONFIDENCE)


def eligible(grade: str, status: str, include_all: bool) -> bool:
    return include_all or status == MemoryStatus.DROPPED or _TIER[grade] < _TIER["medium"]


def best_first(memories: Iterable[Memory]) -> list[Memory]:
    """The newest few active memories, then the rest by worth; newer before older among equals."""
    newest = sorted(memories, key=lambda memory: (memory.recorded_at, memory.id), reverse=True)
    fresh = [memory for memory in newest if memory.status is MemoryStatus.ACTIVE][:NEWEST_FIRST]
    fresh_ids = {memory.id for memory in fresh}
    return fresh + sorted((memory for memory in newest if memory.id not in fresh_ids), key=_worth)


def _worth(memory: Memory) -> tuple[bool, int, bool]:
    return (
        memory.status is MemoryStatus.DROPPED,
        _TIER[memory.grade],
        memory.status is MemoryStatus.OFF_BRANCH,
    )


def ceiling(cap: int) -> int:
    """No import takes the store past this. Beyond its cap, Lean Context evicts the user's own facts."""
    return cap * 3 // 4


def budget(cap: int, other_rows: int) -> int:
    return max(0, min(cap // 2, ceiling(cap) - other_rows))

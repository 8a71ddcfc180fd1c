"""The rules that make an occurrence, and a memory, active, off-branch or dropped."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from omwatch.model.tree import Tree, TreePosition


class MemoryStatus(StrEnum):
    ACTIVE = "active"
    OFF_BRANCH = "off-branch"
    DROPPED = "dropped"


class OccurrenceStatus(NamedTuple):
    off_branch: bool = False
    dropped_at: str | None = None
    """The time of the newest drop that applies; '' if that drop has none."""

    @property
    def status(self) -> MemoryStatus:
        if self.dropped_at is not None:
            return MemoryStatus.DROPPED
        return MemoryStatus.OFF_BRANCH if self.off_branch else MemoryStatus.ACTIVE


def standing_of(
    tree: Tree, place: TreePosition, drops: Sequence[tuple[TreePosition, str]]
) -> OccurrenceStatus:
    """How the occurrence at `place` stands, given the place and time of each drop that names its id."""
    off_branch = not tree.on_path(place, tree.leaf)
    if not drops:
        return OccurrenceStatus(off_branch)
    viewpoint = tree.seen_from(place)
    return OccurrenceStatus(
        off_branch, max((at for drop, at in drops if tree.on_path(drop, viewpoint)), default=None)
    )


def shared(one: OccurrenceStatus, other: OccurrenceStatus) -> OccurrenceStatus:
    """How an occurrence stands when two files with one header hold it. An old copy cannot undo a drop."""
    drops = [at for at in (one.dropped_at, other.dropped_at) if at is not None]
    return OccurrenceStatus(one.off_branch and other.off_branch, max(drops, default=None))


def memory_status(occurrences: Sequence[tuple[str, OccurrenceStatus]]) -> MemoryStatus:
    """A memory's status, from the time and standing of each occurrence, in any order."""
    alive = [(at, standing) for at, standing in occurrences if standing.dropped_at is None]
    drops = [standing.dropped_at for _, standing in occurrences if standing.dropped_at is not None]
    if drops and max(drops) >= max((at for at, _ in alive), default=""):
        return MemoryStatus.DROPPED
    return (
        MemoryStatus.OFF_BRANCH if all(standing.off_branch for _, standing in alive) else MemoryStatus.ACTIVE
    )

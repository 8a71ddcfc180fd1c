"""What tombstones mean for one session. Admission asks this of what arrives, and erasure of what is stored."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

from omwatch.privacy import tombstones
from omwatch.privacy.forks import Generation, Lineage
from omwatch.privacy.tombstones import Covers, Tombstone
from omwatch.store import entries, projects
from omwatch.store.database import Database
from omwatch.store.passages import as_id
from omwatch.system import clock


class TombstoneRules:
    def __init__(
        self, db: Database, project_id: str, lineage: Lineage, naming: Callable[[str], Iterable[Tombstone]]
    ) -> None:
        """`naming` gives the tombstones that name an id."""
        self._db, self._project_id, self._lineage, self._naming = db, project_id, lineage, naming

    def has_memory(self, memory_id: str) -> bool:
        return self._has(Covers.MEMORY, memory_id)

    def has_entry(self, entry_id: str, timestamp: str | None) -> bool:
        return bool(self._naming_entry(entry_id, timestamp)) or self.cuts_off(entry_id, timestamp)

    def takes_its_exchange(self, entry_id: str, timestamp: str | None) -> bool:
        """Whether the entry was forgotten as a memory's evidence, and not along with a session."""
        stones = self._naming_entry(entry_id, timestamp)
        return any(not tombstone.session_id for tombstone in stones) and not self.cuts_off(
            entry_id, timestamp
        )

    def has_words(self, hash: int) -> bool:
        """`hash` is an exchange's or a message's, here and in `has_passages`."""
        return self._has(Covers.WORDS, as_id(hash))

    def has_passages(self, hash: int) -> bool:
        is_named = self.has_words(hash) or self._has(Covers.PASSAGES, as_id(hash))
        return is_named or not self.every_project.isdisjoint(tombstones.implied_in(self._db, hash))

    def gap_left_by(self, key: int, position: str) -> str:
        """The position from which a summary may repeat this forgotten message."""
        named = [tombstone.timestamp for tombstone in self._naming(as_id(key)) if self._binds(tombstone)]
        searched_to = min(named, default="")
        return position and max(position, searched_to and f"{searched_to}+")  # which sorts just after it

    def cuts_off(self, entry_id: str, timestamp: str | None) -> bool:
        time = (clock.normalise(timestamp) or "") if self.cutoffs else ""
        return any(
            time <= cutoff.timestamp
            and not self._came_later(entry_id, cutoff)
            and self._lineage.came_from(generation, entry_id, time)
            for generation, cutoff in self.cutoffs
        )

    def _has(self, covers: Covers, id: str) -> bool:
        return any(tombstone.covers == covers and self._binds(tombstone) for tombstone in self._naming(id))

    def _naming_entry(self, entry_id: str, timestamp: str | None) -> list[Tombstone]:
        named = [tombstone for tombstone in self._naming(entry_id) if tombstone.covers == Covers.ENTRY]
        return [
            tombstone
            for tombstone in named
            if tombstone.timestamp == (clock.normalise(timestamp) or "") and self._binds(tombstone)
        ]

    @functools.cached_property
    def cutoffs(self) -> list[tuple[Generation, Tombstone]]:
        """The tombstones of the session itself, and of its ancestors, which cover what it copied from them."""
        return [
            (generation, tombstone)
            for generation in self._lineage.generations
            for tombstone in self._naming(generation.session_id)
            if tombstone.covers == Covers.SESSION and tombstone.project_id in self._projects[generation]
        ]

    def _came_later(self, entry_id: str, cutoff: Tombstone) -> bool:
        """Whether the entry follows the cut-off in its file. This holds even if the clock has been set back."""
        last = cutoff.last_entry_id
        return bool(last) and entries.comes_after(self._db, self._lineage.own.session_id, entry_id, last)

    def _binds(self, tombstone: Tombstone) -> bool:
        if not tombstone.session_id:
            return tombstone.project_id in self.every_project
        named = (
            generation
            for generation in self._lineage.generations
            if generation.session_id == tombstone.session_id
        )
        return any(tombstone.project_id in self._projects[generation] for generation in named)

    @functools.cached_property
    def every_project(self) -> set[str]:
        """The ids of the projects whose tombstones apply to this session."""
        once = {id for generation in self._lineage.generations for id in self._projects[generation]}
        return {*once, *projects.reach(self._db, self._project_id)}

    @functools.cached_property
    def _projects(self) -> dict[Generation, set[str]]:
        """For each generation, every id that its project may have had when a tombstone was written."""
        found = {}
        for generation in self._lineage.generations:
            found[generation] = (
                {self._project_id} if generation is self._lineage.own or not generation.header else set()
            )
            if generation.header:
                found[generation].add(projects.of_session(self._db, generation.header)[0])
                found[generation].update(
                    project.id for project in projects.once_possible(self._db, generation.header.cwd)
                )
        return found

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
        return any(not each.session_id for each in stones) and not self.cuts_off(entry_id, timestamp)

    def has_words(self, hash: int) -> bool:
        """`hash` is an exchange's or a message's, here and in `has_passages`."""
        return self._has(Covers.WORDS, as_id(hash))

    def has_passages(self, hash: int) -> bool:
        is_named = self.has_words(hash) or self._has(Covers.PASSAGES, as_id(hash))
        return is_named or not self.every_project.isdisjoint(tombstones.implied_in(self._db, hash))

    def cuts_off(self, entry_id: str, timestamp: str | None) -> bool:
        time = (clock.normalise(timestamp) or "") if self.cutoffs else ""
        return any(
            time <= cutoff.timestamp
            and not self._came_later(entry_id, cutoff)
            and self._lineage.came_from(generation, entry_id, time)
            for generation, cutoff in self.cutoffs
        )

    def _has(self, covers: Covers, id: str) -> bool:
        return any(each.covers == covers and self._binds(each) for each in self._naming(id))

    def _naming_entry(self, entry_id: str, timestamp: str | None) -> list[Tombstone]:
        named = [each for each in self._naming(entry_id) if each.covers == Covers.ENTRY]
        return [
            each
            for each in named
            if each.timestamp == (clock.normalise(timestamp) or "") and self._binds(each)
        ]

    @functools.cached_property
    def cutoffs(self) -> list[tuple[Generation, Tombstone]]:
        """The tombstones of the session itself, and of its ancestors, which cover what it copied from them."""
        return [
            (generation, stone)
            for generation in self._lineage.generations
            for stone in self._naming(generation.session_id)
            if stone.covers == Covers.SESSION and stone.project_id in self._projects[generation]
        ]

    def _came_later(self, entry_id: str, cutoff: Tombstone) -> bool:
        """By its place in the file, which holds even if the clock has been set back since."""
        last = cutoff.last_entry_id
        return bool(last) and entries.comes_after(self._db, self._lineage.own.session_id, entry_id, last)

    def _binds(self, stone: Tombstone) -> bool:
        if not stone.session_id:
            return stone.project_id in self.every_project
        named = (each for each in self._lineage.generations if each.session_id == stone.session_id)
        return any(stone.project_id in self._projects[each] for each in named)

    @functools.cached_property
    def every_project(self) -> set[str]:
        """The ids of the projects whose tombstones apply to this session."""
        once = {id for each in self._lineage.generations for id in self._projects[each]}
        return {*once, *projects.reach(self._db, self._project_id)}

    @functools.cached_property
    def _projects(self) -> dict[Generation, set[str]]:
        """For each generation, every id that its project may have had when a tombstone was written."""
        found = {}
        for each in self._lineage.generations:
            found[each] = {self._project_id} if each is self._lineage.own or not each.header else set()
            if each.header:
                found[each].add(projects.of_session(self._db, each.header)[0])
                found[each].update(
                    project.id for project in projects.once_possible(self._db, each.header.cwd)
                )
        return found

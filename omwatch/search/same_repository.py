"""Decide whether two hits are from one repository, so that one may supersede the other."""

from __future__ import annotations

import functools

from omwatch.model.item import Item
from omwatch.search.query import Query
from omwatch.store import projects
from omwatch.store.database import Database


class SameRepository:
    def __init__(self, db: Database, query: Query) -> None:
        self._db, self._query = db, query
        self._repositories: dict[str, list[str]] = {}

    def projects_of(self, found: Item) -> list[str]:
        """The searched projects that an item may be about.

        A note does not say which project it is from, so in a search of several only a global one has any.
        """
        if found.project_id:
            return self._repository(found.project_id)
        return list(self._query.project_ids) if found.scope == "global" or self._is_one_repository else []

    def relates(self, one: Item, other: Item) -> bool:
        if not (
            self._query.audience.sees(one.id, one.privacy)
            and self._query.audience.sees(other.id, other.privacy)
        ):
            return False
        if other.project_id:
            return other.project_id == one.project_id or other.project_id in self.projects_of(one)
        if one.project_id:
            return one.project_id in self.projects_of(other)
        return self._is_one_repository or "global" in (one.scope, other.scope)

    @functools.cached_property
    def _is_one_repository(self) -> bool:
        searched = self._query.project_ids
        return len(searched) < 2 or len(self._repository(searched[0])) == len(searched)

    def _repository(self, project_id: str) -> list[str]:
        searched = self._query.project_ids
        if len(searched) < 2 or project_id not in searched:
            return [project_id] if project_id in searched else []
        if project_id not in self._repositories:
            family = {*projects.reach(self._db, project_id), *projects.readers(self._db, project_id)}
            self._repositories[project_id] = [other for other in searched if other in family]
        return self._repositories[project_id]

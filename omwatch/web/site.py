"""What lasts from one request to the next."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from omwatch.errors import OmwatchError
from omwatch.model.audience import Audience
from omwatch.operations.core.dispatch import Dispatcher
from omwatch.paths import Paths

_OUTCOMES_KEPT = 20


class ListedProject(NamedTuple):
    id: str
    root: str


@dataclass(frozen=True)
class Outcome:
    """What a change came to, for the page that follows it."""

    text: str
    remarks: Sequence[str] = ()
    undo: str | None = None
    """The id that `note undo` would now be about."""


class Site:
    def __init__(self, paths: Paths, folder: str, store: str | None, audience: Audience) -> None:
        self.paths, self.store, self.audience, self._folder = paths, store, audience, folder
        self._roots: dict[str, str] = {}
        self._outcomes: dict[str, Outcome] = {}
        self._lock = threading.Lock()

    @property
    def may_change(self) -> bool:
        return self.audience.is_owner

    def known_project(self, id: str | None) -> ListedProject | None:
        return ListedProject(id, self._roots[id]) if id in self._roots else None

    def find_project(self, dispatcher: Dispatcher, id: str | None) -> ListedProject:
        """An address names a project by its id, and so can lead to no other folder. None is where it was started."""
        here = dispatcher.perform("project_show", self.audience, project=self._folder)["projects"]
        others = dispatcher.perform("project_list", self.audience)["projects"] if id else []
        self._roots = self._roots | {project["id"]: project["root"] for project in (*others, *here)}
        if found := self.known_project(id or here[0]["id"]):
            return found
        raise OmwatchError("not_found", "There is no project at this address.", "It may have been forgotten.")

    def keep(self, outcome: Outcome) -> str:
        """Returns a key for the address, which itself must not be able to put words on a page."""
        with self._lock:
            self._outcomes = dict(
                [*self._outcomes.items(), (key := secrets.token_hex(6), outcome)][-_OUTCOMES_KEPT:]
            )
        return key

    def take(self, key: str) -> Outcome | None:
        with self._lock:
            return self._outcomes.pop(key, None)

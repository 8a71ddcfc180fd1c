"""What an operation has to work with, in the daemon or in a command's own process."""

from __future__ import annotations

import contextlib
import functools
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from omwatch.archive import projects
from omwatch.archive.access import Readers
from omwatch.config import Config
from omwatch.lookup.view import SCOPES, View
from omwatch.notes import shelf
from omwatch.paths import Paths
from omwatch.privacy import Way
from omwatch.protocol import Request
from omwatch.retention import levels

if TYPE_CHECKING:
    from omwatch.engine.engine import Engine
    from omwatch.engine.watcher import Watcher
    from omwatch.search.semantic.embedder import Embedder


@dataclass
class Runtime:
    paths: Paths
    loaded: Config
    readers: Readers
    running: Engine | None = None
    """Present while this process holds the lock."""
    watcher: Watcher | None = None
    """Present in the daemon."""
    started: float = field(default_factory=time.time)
    cpu_sample: tuple[float, float] | None = None
    """A moment, and the CPU time used until then."""
    flush_seconds: deque[float] = field(default_factory=lambda: deque(maxlen=1000))

    @property
    def engine(self) -> Engine:
        assert self.running, "the operation is not marked as writing"
        return self.running

    @property
    def config(self) -> Config:
        return self.running.settings.reload() if self.running else self.loaded

    @functools.cached_property
    def meaning(self) -> Embedder:
        from omwatch.search.semantic.embedder import Embedder

        return self.running.meaning if self.running else Embedder(self.paths, self.readers)

    def store(self, request: Request) -> Path:
        return (
            Path(request.path("store"))
            if request.fields.get("store")
            else self.paths.store(self.config.store)
        )

    @contextlib.contextmanager
    def view(self, request: Request, way: Way | None = None) -> Iterator[View]:
        """What this request may see. The extension sends `agent`, and a command in Pi's shell `in_pi`."""
        scope = request.choice("scope", SCOPES, "project")
        if way is None:
            way = (
                Way.AGENT if request.flag("agent") else Way.UNATTENDED if request.flag("in_pi") else Way.USER
            )
        notes, known_levels = shelf.read(self.store(request)), levels.read(self.paths.levels)
        with self.readers.snapshot() as db:
            folder = request.path("project") if scope == "project" or request.fields.get("project") else "/"
            yield View(
                db,
                notes,
                known_levels,
                projects.for_folder(db, folder),
                way,
                scope,
                request.strings("confirmed"),
            )

    def close(self) -> None:
        """For a context with no engine, which would otherwise own these."""
        self.readers.close()
        if "meaning" in vars(self):
            self.meaning.close()

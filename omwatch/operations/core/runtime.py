"""What an operation has to work with, in the daemon or in a command's own process."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from omwatch.lookup.view import View
from omwatch.model.audience import Audience
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.paths import Paths
from omwatch.privacy import tombstones
from omwatch.repositories import registry
from omwatch.store import projects
from omwatch.store.pool import ReaderPool
from omwatch.system.config import Config
from omwatch.system.policy import Policy

if TYPE_CHECKING:
    from omwatch.daemon.engine import Engine
    from omwatch.operations.core.process_stats import ProcessStats
    from omwatch.search.semantic.embedder import Embedder


@dataclass
class Runtime:
    paths: Paths
    loaded: Config
    readers: ReaderPool
    running: Engine | None = None
    """Present while this process holds the lock."""
    stats: ProcessStats | None = None
    """Present in the daemon."""

    @property
    def engine(self) -> Engine:
        assert self.running, "the operation does not run with the lock"
        return self.running

    @property
    def config(self) -> Config:
        return self.running.config if self.running else self.loaded

    @property
    def policy(self) -> Policy:
        return Policy.load(self.paths, self.config)

    @functools.cached_property
    def embedder(self) -> Embedder:
        from omwatch.search.semantic.embedder import Embedder

        return self.running.embedder if self.running else Embedder(self.paths, self.readers)

    def store(self, request: ProjectRequest) -> Path:
        return Path(request.store) if request.store else self.paths.store(self.config.store)

    @contextlib.contextmanager
    def view(self, request: ProjectRequest, audience: Audience) -> Iterator[View]:
        folder = request.folder if request.scope == "project" else request.project or "/"
        with self.readers.snapshot() as db:
            project = projects.for_folder(db, folder)
            # If the folder has joined a repository in which something was forgotten, that must go before it is shown.
            must_erase = registry.has_unsaved_changes(self.paths.state) and tombstones.any_stored(db)
        if self.running:
            if must_erase:
                self.running.write(projects.for_folder, folder)
            self.running.apply_rules()
        with self.readers.snapshot() as db:
            yield View(db, self.store(request), self.paths.levels, project, audience, request.scope)

    def close(self) -> None:
        """For a runtime with no engine, which would otherwise own these."""
        self.readers.close()
        if "embedder" in vars(self):
            self.embedder.close()

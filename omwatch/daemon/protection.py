"""Check the archive when something else may have changed it, and keep the safety copy current."""

from __future__ import annotations

import logging
from collections.abc import Callable
from pathlib import Path

import apsw

from omwatch.daemon.writer import Writer
from omwatch.errors import OmwatchError
from omwatch.paths import Paths
from omwatch.restoring import safety_copy
from omwatch.store import copying, database, integrity
from omwatch.store.pool import ReaderPool
from omwatch.system.policy import Policy

log = logging.getLogger(__name__)


class Protection:
    """Not thread-safe: `Cleanup` calls it under its lock, so that no copy is made while text is being erased."""

    def __init__(self, paths: Paths, readers: ReaderPool, writer: Writer, store: Callable[[], Path]) -> None:
        self._paths, self._readers, self._writer, self._store = paths, readers, writer, store
        self._obstacle: OmwatchError | None = None

    @property
    def obstacle(self) -> OmwatchError | None:
        """Why the safety copy could not be refreshed."""
        return self._obstacle

    def run(self) -> None:
        is_checked = self._writer.condition() == "unchecked" and self._check()
        with self._readers.snapshot() as db:
            is_due = safety_copy.is_due(self._paths, db, self._store())
        if is_due and self._writer.wait_for_index(0):
            self._refresh(is_checked)

    def erase_in_copies(self, policy: Policy) -> None:
        """Take out of every copy what has been erased from the archive."""
        paths = self._paths
        for leftover in (paths.damaged_archive, *map(copying.draft_of, (paths.safety_copy, paths.salvaged))):
            for suffix in ("", "-wal"):
                Path(f"{leftover}{suffix}").unlink(missing_ok=True)
        with self._readers.snapshot() as db:
            is_stale = safety_copy.lacks_an_erasure(paths, db)
        if is_stale and self._refresh():
            return
        with self._readers.snapshot() as db:
            for path in filter(Path.exists, (paths.safety_copy, paths.salvaged)):
                safety_copy.erase_in(path, paths, db, policy if is_stale or path == paths.salvaged else None)

    def _check(self) -> bool:
        is_sound = integrity.is_sound(self._paths.archive)
        self._writer.note_condition("sound" if is_sound else "corrupt")
        if not is_sound:
            log.error("%s", database.corrupt(self._paths.archive))
        return is_sound

    def _refresh(self, is_checked: bool = False) -> bool:
        """A copy is never replaced from an archive that may have lost something."""
        condition = self._writer.condition()
        if condition == "corrupt" or self._writer.is_rolled_back():
            return False
        needs_check = condition == "unchecked" or (self._paths.safety_copy.exists() and not is_checked)
        if needs_check and not self._check():
            return False
        try:
            self._writer.seal()
            safety_copy.refresh(self._paths, self._store())
        except (OmwatchError, OSError, apsw.Error) as error:
            self._obstacle = database.explain(error, self._paths.safety_copy)
            return False
        self._obstacle = None
        return True

"""Following edits to the config file. While it is wrong, the last good one applies and status says so."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

from omwatch import errors
from omwatch.errors import OmwatchError
from omwatch.paths import Paths
from omwatch.sources import loader
from omwatch.sources.source import Stamp
from omwatch.system import last_config
from omwatch.system.config import Config

log = logging.getLogger(__name__)


class LiveConfig:
    def __init__(self, paths: Paths, loaded: Config, on_change: Callable[[], None]) -> None:
        self._paths, self._current, self._on_change = paths, loaded, on_change
        self._path = str(paths.config)
        self._applied = loaded
        self._error: OmwatchError | None = None
        self._stamp: Stamp | None = Stamp(0, 0, 0)
        self._lock = threading.Lock()

    @property
    def current(self) -> Config:
        return self._current

    @property
    def error(self) -> OmwatchError | None:
        return self._error

    def reload(self) -> Config:
        """Costs one stat unless the file has changed."""
        if (stamp := loader.stamp_of(self._path)) != self._stamp:
            with self._lock:
                self._load()
                self._stamp = stamp
        return self._current

    def _load(self) -> None:
        try:
            loaded, self._error = last_config.load(self._paths, remember=True), None
        except (OmwatchError, OSError) as error:
            self._error = errors.explain(error)
            log.error("%s", self._error)
            return
        if loaded != self._applied:
            self._current = loaded
            self._on_change()  # if this raises, the next reload tries again
            self._applied = loaded
            log.info("Applied the changed config")
        elif loaded != self._current:
            self._current = loaded

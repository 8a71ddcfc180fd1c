"""Following edits to the config file. While it is wrong, the last good one applies and status says so."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from omwatch import config, errors
from omwatch.config import Config
from omwatch.engine import discovery
from omwatch.errors import OmwatchError
from omwatch.ledger.file import Stamp

log = logging.getLogger(__name__)


class LiveConfig:
    def __init__(self, path: Path, loaded: Config, on_change: Callable[[], None]) -> None:
        self.current = loaded
        self.error: OmwatchError | None = None
        self._path, self._on_change = path, on_change
        self._stamp: Stamp | None = Stamp(0, 0, 0)
        self._lock = threading.Lock()

    def reload(self) -> Config:
        """Costs one stat unless the file has changed."""
        if (stamp := discovery.stamp_of(str(self._path))) != self._stamp:
            with self._lock:
                self._load()
                self._stamp = stamp
        return self.current

    def _load(self) -> None:
        try:
            loaded, self.error = config.load(self._path), None
        except (OmwatchError, OSError) as error:
            self.error = errors.explain(error)
            log.error("%s", self.error)
            return
        if loaded != self.current:
            self.current = loaded
            log.info("Applied the changed config")
            self._on_change()

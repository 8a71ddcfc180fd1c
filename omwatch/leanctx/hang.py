"""Telling that `lean-ctx` itself hangs, from rounds that time out in one project after another."""

from __future__ import annotations

import logging
import time

from omwatch.errors import OmwatchError
from omwatch.system.backoff import Failure

log = logging.getLogger(__name__)

_PROJECTS_FOR_A_HANG = 4
_HANGS = OmwatchError(
    "lean_ctx",
    "`lean-ctx` hangs: it timed out in one project after another.",
    "Run `lean-ctx knowledge export` in a project to see why, or install it again; then run `omwatch sync`. "
    "To do without it, set `enabled = false` under [lean_ctx] in the config.",
)


class HangDetector:
    """Not thread-safe: the reconciler uses it under its own lock."""

    def __init__(self) -> None:
        self.failure: Failure | None = None
        """Set while `lean-ctx` counts as hanging."""
        self.timed_out: set[str] = set()
        """The projects whose rounds have timed out since the last `reset`."""
        self._reset_at = 0.0

    def note_failed_round(self, project_id: str, began: float, timeout: float) -> None:
        """A round counts if it began after the last `reset`, and took as long as the timeout."""
        if self._reset_at <= began <= time.monotonic() - timeout:
            self.timed_out.add(project_id)
        if len(self.timed_out) >= _PROJECTS_FOR_A_HANG and not self.failure:
            now = time.monotonic()
            self.failure = Failure(_HANGS, attempts=1, since=now, retry_at=now)
            log.warning("%s", _HANGS)

    def reset(self) -> None:
        """For when a round has succeeded, or the user asks for another try."""
        self.failure, self.timed_out, self._reset_at = None, set(), time.monotonic()

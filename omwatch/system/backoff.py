"""When to try again after a failure."""

from __future__ import annotations

import time
from dataclasses import dataclass

from omwatch.errors import OmwatchError


@dataclass(frozen=True)
class Failure:
    error: OmwatchError
    attempts: int
    since: float
    retry_at: float
    """The time of the next attempt. Both times are on the monotonic clock."""

    @classmethod
    def after(cls, previous: Failure | None, error: OmwatchError, longest: float) -> Failure:
        now = time.monotonic()
        attempts = previous.attempts + 1 if previous else 1
        delay = min(longest, 0.25 * 2 ** min(attempts - 1, 20))
        return cls(error, attempts, previous.since if previous else now, now + delay)

    def is_news(self, previous: Failure | None) -> bool:
        """Whether it is worth a log line."""
        return previous is None or str(previous.error) != str(self.error)

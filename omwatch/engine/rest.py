"""Giving back the memory that work took, once the daemon has been quiet for a while."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable

QUIET_SECONDS = 30.0

_WORK_SECONDS = 0.005  # of CPU between two ticks, which is several times what a tick itself takes


class Rest:
    """Belongs to the watcher's thread. It goes by the process's CPU time, so no kind of work has to announce itself."""

    def __init__(self, drop_caches: Callable[[], None]) -> None:
        self._drop_caches = drop_caches
        self._used = 0.0
        self._worked_at: float | None = None

    def tick(self) -> None:
        if time.process_time() - self._used > _WORK_SECONDS:
            self._worked_at = time.monotonic()
        elif self._worked_at is not None and time.monotonic() - self._worked_at > QUIET_SECONDS:
            self._worked_at = None
            self._drop_caches()
            gc.collect()
            _trim_heap()
        self._used = time.process_time()


def _trim_heap() -> None:
    """glibc keeps what is freed until it is asked. Other C libraries have no such call."""
    import ctypes  # commands never get here

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)

"""Once the daemon has been quiet for a while: giving back the memory that work took, and waking less often."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable

QUIET_SECONDS = 30.0

_M_ARENA_MAX = -8
_WORK_SECONDS = 0.005  # of CPU between two ticks, which is several times what the main thread's checks take
_CHECK_SECONDS, _RESTING_CHECK_SECONDS = 2.0, 6.0  # waking up is most of what an idle daemon costs


class IdleMonitor:
    """Belongs to the watcher's thread. It goes by the other threads' CPU time, so no work has to announce itself."""

    def __init__(self, drop_caches: Callable[[], None]) -> None:
        self._drop_caches = drop_caches
        self._used = 0.0
        self._worked_at: float | None = time.monotonic()

    @property
    def check_seconds(self) -> float:
        """How long to wait before looking again at what raises no event. Any thread may ask."""
        return _RESTING_CHECK_SECONDS if self._worked_at is None else _CHECK_SECONDS

    def tick(self) -> None:
        if _used_by_others() - self._used > _WORK_SECONDS:
            self._worked_at = time.monotonic()
        elif self._worked_at is not None and time.monotonic() - self._worked_at > QUIET_SECONDS:
            self._worked_at = None
            self._drop_caches()
            gc.collect()
            _trim_heap()
        self._used = _used_by_others()


def _used_by_others() -> float:
    return time.process_time() - time.thread_time()


def _trim_heap() -> None:
    """glibc keeps what is freed until it is asked."""
    _ask_glibc("malloc_trim", 0)


def share_one_heap() -> None:
    """Call before any thread starts. glibc would give each a heap of its own, which cannot be trimmed as well."""
    _ask_glibc("mallopt", _M_ARENA_MAX, 1)


def _ask_glibc(function: str, *arguments: int) -> None:
    import ctypes  # commands never get here

    if call := getattr(ctypes.CDLL(None), function, None):  # other C libraries lack it
        call(*arguments)

"""The daemon's figures about its own process."""

from __future__ import annotations

import threading
import time
from collections import deque

from omwatch.render.status import Daemon
from omwatch.system import environment

_CPU_SAMPLE_SECONDS = 10
_FLUSHES_KEPT = 1000


class ProcessStats:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started = time.time()
        self._cpu_sample: tuple[float, float] | None = None
        """A moment, and the CPU time used until then."""
        self._flush_seconds: deque[float] = deque(maxlen=_FLUSHES_KEPT)

    def note_flush(self, seconds: float) -> None:
        with self._lock:
            self._flush_seconds.append(seconds)

    def describe(self) -> Daemon:
        import psutil

        process, now = psutil.Process(), time.time()
        used = sum(process.cpu_times()[:2])
        with self._lock:
            since, used_before = self._cpu_sample or (process.create_time(), 0.0)
            if now - since > _CPU_SAMPLE_SECONDS:
                self._cpu_sample = now, used
            seconds = sorted(self._flush_seconds)
        found: Daemon = {
            "running": True,
            "pid": process.pid,
            "environment": environment.shared(),
            "uptime_seconds": round(now - self._started),
            "memory_bytes": process.memory_info().rss,
            "cpu_percent": round(100 * (used - used_before) / max(now - since, 1), 1),
        }
        if seconds:
            at = {"p50_ms": len(seconds) // 2, "p99_ms": len(seconds) * 99 // 100}
            found["flush"] = {name: round(seconds[place] * 1000, 3) for name, place in at.items()}
        return found

"""Starting threads so that none ends unnoticed: one that dies, or cannot start, is a problem in `status`."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable

from omwatch.errors import OmwatchError
from omwatch.system.backoff import Failure

log = logging.getLogger(__name__)

_LONGEST_BACKOFF = 30.0
_SHOWN_SECONDS = 5.0  # how long a thread has to keep going before it counts as recovered


class Threads:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures: dict[str, Failure] = {}
        self._closed = threading.Event()

    def keep(self, name: str, target: Callable[[], object]) -> threading.Thread:
        """Run `target` until it returns, starting it again, with back-off, whenever it dies."""

        def run() -> None:
            while failure := self._run(name, target):
                if self._closed.wait(failure.retry_at - time.monotonic()):
                    return

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        return thread

    def start(self, name: str, target: Callable[[], object]) -> threading.Thread | None:
        """Run `target` once. None if the system has no thread to spare, and the caller then tries again later."""
        thread = threading.Thread(target=self._run, args=(name, target), name=name, daemon=True)
        try:
            thread.start()
        except RuntimeError as error:
            self._note(name, "could not start", error)
            return None
        return thread

    def problems(self) -> list[OmwatchError]:
        with self._lock:
            return [failure.error for failure in self._failures.values() if _is_recent(failure)]

    def close(self) -> None:
        """Stop restarting threads that die."""
        self._closed.set()

    def _run(self, name: str, target: Callable[[], object]) -> Failure | None:
        try:
            target()
        except BaseException as error:
            return self._note(name, "died", error)
        return None

    def _note(self, name: str, what: str, error: BaseException) -> Failure:
        # Only the error's type is given, since its message could quote a memory.
        cause = f"The {name} thread {what} ({type(error).__name__})."
        problem = OmwatchError(
            "thread_died", cause, "omwatch starts it again. If this lasts, please report it."
        )
        with self._lock:
            previous = self._failures.get(name)
            previous = previous if previous and _is_recent(previous) else None
            failure = self._failures[name] = Failure.after(previous, problem, _LONGEST_BACKOFF)
        if failure.is_news(previous):
            log.error("%s", problem)
        return failure


def _is_recent(failure: Failure) -> bool:
    return time.monotonic() < failure.retry_at + _SHOWN_SECONDS

"""How threads other than the writer reach the archive."""

from __future__ import annotations

import contextlib
import queue
from collections.abc import Callable, Iterator
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from omwatch.store import database
from omwatch.store.database import Database

T = TypeVar("T")
P = ParamSpec("P")

_KEPT_OPEN = 2


class Write(Protocol):
    def __call__(
        self, change: Callable[Concatenate[Database, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Have the one writer run `change` in a transaction, and wait for the commit."""


class ReaderPool:
    """A small pool of read-only connections."""

    def __init__(self, connect: Callable[[], Database]) -> None:
        self._connect = connect
        self._idle: queue.SimpleQueue[Database] = queue.SimpleQueue()

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Database]:
        try:
            db = self._idle.get_nowait()
        except queue.Empty:
            db = self._connect()
        try:
            with database.transaction(db, "DEFERRED"):
                yield db
        except BaseException:
            db.close()
            raise
        if self._idle.qsize() < _KEPT_OPEN:
            self._idle.put(db)
        else:
            db.close()

    def close(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                self._idle.get_nowait().close()

"""Folding the WAL into the archive on a thread of its own.

A checkpoint copies pages and waits for the disk. Left to SQLite it happens inside a commit, and so inside a flush.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
import threading
from pathlib import Path

from omwatch.archive.database import Database

WAL_BYTES = 16 << 20
"""What the WAL is cut back to."""

_START_BYTES = 4 << 20
_MOST_BYTES = 256 << 20


class Checkpoints:
    def __init__(self, db: Database, path: Path) -> None:
        self._db, self._path = db, path
        self._thread: threading.Thread | None = None
        db.execute("PRAGMA wal_autocheckpoint = 0")
        db.execute(f"PRAGMA journal_size_limit = {_START_BYTES}")

    def after_commit(self) -> None:
        """Call on the writer's thread, outside a transaction."""
        if (size := self._size()) > _MOST_BYTES:
            # The WAL starts over only if it is wholly folded in between two commits, which under steady
            # writing the other thread never achieves. Little is left to do by now.
            self._finish("PASSIVE")
        elif size > _START_BYTES and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._fold, name="checkpoint", daemon=True)
            self._thread.start()

    def when_idle(self) -> None:
        """SQLite shortens the WAL only at a later write, and none may come."""
        if self._size() > WAL_BYTES:
            self._finish("TRUNCATE")

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _finish(self, mode: str) -> None:
        self.wait()
        with contextlib.suppress(sqlite3.OperationalError):
            self._db.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()

    def _fold(self) -> None:
        # A disk that refuses this refuses the writer too, which reports it.
        with (
            contextlib.suppress(sqlite3.Error),
            contextlib.closing(sqlite3.connect(f"{self._path.as_uri()}?mode=rw", uri=True, timeout=0)) as db,
        ):
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _size(self) -> int:
        try:
            return os.stat(f"{self._path}-wal").st_size
        except OSError:
            return 0

"""Folding the WAL into the archive on a thread of its own.

A checkpoint copies pages and waits for the disk. Left to SQLite it happens inside a commit, and so inside a flush.
The methods are for the writer's thread, between transactions.
"""

from __future__ import annotations

import contextlib
import os
import threading
from pathlib import Path

import apsw

from omwatch.store import database
from omwatch.store.database import Database, value
from omwatch.store.witness import FileStamp, stamp_of
from omwatch.system.threads import Threads

_IDLE_BYTES = 16 << 20
_BUSY_BYTES = 192 << 20
_CHANGES = 1000


class Checkpoints:
    def __init__(self, db: Database, path: Path, threads: Threads, stamp: FileStamp) -> None:
        """`stamp` is the file as omwatch last left it."""
        self._db, self._path, self._threads = db, path, threads
        self._page_bytes: int = value(db, "PRAGMA page_size")
        self._thread: threading.Thread | None = None
        self._folded_changes = 0
        self._is_long = False
        self.stamp, self._was_touched = stamp, False
        self._writing = threading.Lock()
        db.execute("PRAGMA wal_autocheckpoint = 0")

    def was_touched(self) -> bool:
        """Whether anything but these checkpoints has changed the file. Any thread may ask."""
        if self._writing.acquire(blocking=False):
            self._was_touched |= stamp_of(self._path) != self.stamp
            self._writing.release()
        return self._was_touched

    def accept_file(self) -> None:
        with self._writing:
            self.stamp, self._was_touched = stamp_of(self._path), False

    def tend(self) -> bool:
        """Start a checkpoint if one is due. Returns whether bulk writing should pause.

        The WAL starts over only once it is wholly folded in, which never happens under steady writing.
        """
        if not (self._thread and self._thread.is_alive()):
            unfolded = self._db.total_changes() - self._folded_changes
            self._is_long = self._is_long and unfolded > 0
            if self._is_long or unfolded > _CHANGES:
                self._folded_changes += unfolded
                self._thread = self._threads.start("checkpoint", self._fold)
        return self._is_long

    def rest(self) -> bool:
        """Give back the disk space and the memory that a burst of writing took. False if a reader was in the way."""
        if self._wal_bytes() <= _IDLE_BYTES:
            return True
        self.empty_wal()
        self._db.execute("PRAGMA shrink_memory")
        return self._wal_bytes() <= _IDLE_BYTES

    def empty_wal(self, timeout_ms: int = 0) -> bool:
        """False if a reader is in the way."""
        self.wait()
        self._checkpoint("TRUNCATE", timeout_ms)
        return not self._wal_bytes()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _wal_bytes(self) -> int:
        try:
            return os.stat(f"{self._path}-wal").st_size
        except OSError:
            return 0

    def _fold(self) -> None:
        pages, folded = self._checkpoint("PASSIVE")
        # If a reader holds pages back, pausing would not help.
        self._is_long = pages * self._page_bytes > _BUSY_BYTES and folded == pages

    def _checkpoint(self, mode: str, timeout_ms: int = 0) -> tuple[int, int]:
        """Checkpoint on a separate connection. Returns the pages in the WAL, and how many were written back."""
        with self._writing:
            self._was_touched |= stamp_of(self._path) != self.stamp
            try:
                with contextlib.closing(database.connect(self._path, timeout_ms=timeout_ms)) as db:
                    database.set_durability(db)
                    [(_, pages, folded)] = db.execute(f"PRAGMA wal_checkpoint({mode})")
            except apsw.Error:  # a disk that refuses this refuses the writer too, which reports it
                pages = folded = 0
            self.stamp = stamp_of(self._path)
        return pages, folded

"""File events from watchdog. They only ever say "look here"; what changed is found by stat."""

from __future__ import annotations

import contextlib
import errno
import logging
import os
import stat
import sys
import time
from collections.abc import Callable, Sequence
from threading import Thread

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from omwatch.sources import loader

log = logging.getLogger(__name__)

# Reading a file raises events too, so only these are asked for.
_WANTED: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent, events.EventsLostEvent),
]
_SYSCTLS = {errno.ENOSPC: "fs.inotify.max_user_watches", errno.EMFILE: "fs.inotify.max_user_instances"}
_RETRY_SECONDS = 60
# In place of an inode. A single file is watched through its folder, which also shows a database's log.
_FILE = -1


class FileEvents(events.FileSystemEventHandler):
    def __init__(self, on_ledger: Callable[[str], None], on_folder: Callable[[], None]) -> None:
        self._on_ledger, self._on_folder = on_ledger, on_folder
        self._observer: BaseObserver | None = None
        self._inodes: dict[str, int] = {}
        self._stale = False
        self._retry_at = 0.0
        self._failure: str | None = None

    @property
    def error(self) -> str | None:
        return self._failure

    @property
    def method(self) -> str:
        return "polling" if self._failure else "inotify" if sys.platform == "linux" else "FSEvents"

    @property
    def report_appends(self) -> bool:
        """FSEvents tells of an append only once the file is closed, and never that it has lost an event."""
        return sys.platform != "darwin"

    @property
    def covered(self) -> tuple[str, ...]:
        return tuple(self._inodes) if self._observer else ()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        roots = tuple(self._inodes)
        if paths and not any(path.startswith(roots) for path in paths):
            return
        if event.is_directory or isinstance(event, events.EventsLostEvent):
            # Events stop for good when a root is deleted, even if a new one gets the same inode.
            self._stale |= isinstance(event, events.DirDeletedEvent) and paths[0] in self._inodes
            self._on_folder()
            return
        for path in paths:
            if loader.holder_of(path):
                self._on_ledger(path)
            elif isinstance(event, events.FileCreatedEvent) and os.path.isdir(path):
                self._on_folder()  # a symbolic link to one

    def renew(self) -> None:
        """Have the next `follow` set the watches anew."""
        self._stale = True

    def follow(self, roots: Sequence[str]) -> bool:
        """Keep the watches on the folders that are now at these paths. Returns whether they were set anew."""
        inodes = {}
        for root in roots:
            try:
                found = os.stat(root)
            except OSError:
                continue
            inodes[root] = found.st_ino if stat.S_ISDIR(found.st_mode) else _FILE
        if self._observer:
            self._stale |= not all(map(Thread.is_alive, (self._observer, *self._observer.emitters)))
        retry = self._failure is not None and time.monotonic() >= self._retry_at
        if inodes == self._inodes and not self._stale and not retry:
            return False
        self.close()
        self._inodes, self._stale = inodes, False
        if inodes:
            self._start()
        return True

    def _start(self) -> None:
        try:
            self._observer = Observer(timeout=60)
            for root, inode in self._inodes.items():
                folder = os.path.dirname(root) if inode == _FILE else root
                self._observer.schedule(self, folder, recursive=inode != _FILE, event_filter=_WANTED)
            self._observer.start()
        except OSError as error:
            self.close()
            sysctl = _SYSCTLS.get(error.errno or 0)
            message = f"File events are unavailable ({error.strerror}), so session files are polled."
            message += f" Raise the sysctl {sysctl}." if sysctl else ""
            if message != self._failure:
                log.warning("%s", message)
            self._failure, self._retry_at = message, time.monotonic() + _RETRY_SECONDS
        else:
            if self._failure:
                log.info("File events work again")
            self._failure = None

    def close(self) -> None:
        if self._observer:
            with contextlib.suppress(OSError, RuntimeError):  # it may have failed half-way through starting
                self._observer.stop()
        self._observer = None

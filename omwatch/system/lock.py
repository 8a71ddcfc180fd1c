"""The lock that makes one process the archive's only writer.

It is an `flock`, so it ends with its holder, however that dies. The file names the holder.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from omwatch.errors import OmwatchError
from omwatch.paths import Paths

Role = Literal["daemon", "command"]

_POLL_SECONDS = 0.05


class Holder(NamedTuple):
    role: str
    pid: int


class DaemonRunning(OmwatchError):
    def __init__(self, pid: int) -> None:
        cause = f"A daemon is already running for this agent directory (pid {pid})."
        super().__init__("already_running", cause, "See `omwatch status`, or end it with `omwatch stop`.")


@contextlib.contextmanager
def hold(paths: Paths, role: Role, on_wait: Callable[[Holder], None]) -> Iterator[None]:
    """Take the lock. Waits for a command that has it, and raises `DaemonRunning` if a daemon does."""
    paths.prepare_state()
    descriptor = os.open(paths.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        previous = announced = None
        while not _try(descriptor, fcntl.LOCK_EX):
            # The file can still name a dead holder, so trust a name only if two reads agree.
            if (named := _named(descriptor)) and named == previous:
                if named.role == "daemon":
                    raise DaemonRunning(named.pid)
                if named != announced:
                    on_wait(announced := named)
            previous = named
            time.sleep(_POLL_SECONDS)
        # A fixed width overwrites the last name in place, which works on a full disk too.
        os.pwrite(descriptor, json.dumps({"role": role, "pid": os.getpid()}).ljust(63).encode() + b"\n", 0)
        yield
    finally:
        os.close(descriptor)


def holder(paths: Paths) -> Holder | None:
    """Who has the lock now."""
    try:
        descriptor = os.open(paths.lock, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        return None if _try(descriptor, fcntl.LOCK_SH) else _named(descriptor)
    finally:
        os.close(descriptor)


def _try(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _named(descriptor: int) -> Holder | None:
    try:
        fields = json.loads(os.pread(descriptor, 256, 0))
        return Holder(fields["role"], int(fields["pid"]))
    except (ValueError, KeyError, TypeError):
        return None

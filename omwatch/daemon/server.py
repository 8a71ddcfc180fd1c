"""The Unix socket. Each connection has a thread, so a slow client or request holds up no other."""

from __future__ import annotations

import contextlib
import os
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from omwatch import protocol
from omwatch.errors import OmwatchError, Refused
from omwatch.protocol import MAX_REQUEST_BYTES, Reply
from omwatch.system.threads import Threads

MAX_CONNECTIONS = 256

_TOO_LARGE = Refused("too_large", f"A request may be {MAX_REQUEST_BYTES >> 20} MiB at most.", "Send less.")
_BUSY = OmwatchError("busy", f"{MAX_CONNECTIONS} requests are in progress.", "Try again shortly.")
_NO_THREAD = OmwatchError("busy", "The system has no thread to spare.", "Try again shortly.")
_FOREIGN = Refused("forbidden", "This daemon belongs to another user.", "Run your own.")


class Server:
    def __init__(self, place: Callable[[], Path], answer: Callable[[bytes], Reply], threads: Threads) -> None:
        """`place` makes the socket's folder, and returns the socket's path."""
        self._place, self._answer, self._threads = place, answer, threads
        self._lock = threading.Lock()
        self._idle_since: dict[socket.socket, float | None] = {}
        self._closed = False

    def __enter__(self) -> Self:
        self._listen()
        self._threads.keep("server", self._accept)
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        if self._is_in_place():  # a successor may be listening there already
            with contextlib.suppress(OSError):
                self._path.unlink()
        _hang_up(self._listener)
        self._listener.close()

    @property
    def path(self) -> Path:
        return self._path

    def stay_reachable(self) -> bool:
        """Listen anew if the socket was taken away, as a logout or a cleaner of temporary files does.

        Returns whether it had been. Connections that are open go on.
        """
        if self._is_in_place():
            return False
        lost = self._listener
        self._listen()
        _hang_up(lost)  # which ends the wait in `_accept`
        lost.close()
        return True

    def _listen(self) -> None:
        """The caller holds the daemon's lock, so a socket that is already there is a dead one's."""
        path = self._place()
        path.unlink(missing_ok=True)
        with contextlib.ExitStack() as on_failure:
            listener = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(str(path))
            path.chmod(0o600)
            listener.listen(4 * MAX_CONNECTIONS)  # SOMAXCONN is only 128 in some builds of Python
            self._identity = _identity_of(path)
            on_failure.pop_all()
        self._path, self._listener = path, listener

    def _is_in_place(self) -> bool:
        try:
            return _identity_of(self._path) == self._identity
        except OSError:
            return False

    def _accept(self) -> None:
        while not self._closed:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                time.sleep(0.05)  # closing, replaced, or out of descriptors
                continue
            if refusal := self._admit(connection) or self._start_thread(connection):
                with connection:
                    _send(connection, protocol.failure(refusal))

    def _start_thread(self, connection: socket.socket) -> OmwatchError | None:
        try:
            threading.Thread(target=self._converse, args=(connection,), daemon=True).start()
        except RuntimeError:
            with self._lock:
                self._idle_since.pop(connection, None)
            return _NO_THREAD
        return None

    def _admit(self, connection: socket.socket) -> OmwatchError | None:
        if _peer_uid(connection) != os.getuid():
            return _FOREIGN
        with self._lock:
            if len(self._idle_since) >= MAX_CONNECTIONS:
                idle = {client: since for client, since in self._idle_since.items() if since is not None}
                if not idle:
                    return _BUSY
                oldest = min(idle, key=idle.__getitem__)
                del self._idle_since[oldest]
                _hang_up(oldest)
            self._idle_since[connection] = time.monotonic()
        return None

    def _converse(self, connection: socket.socket) -> None:
        try:
            for line in _lines(connection):
                self._mark(connection, None)
                reply = protocol.failure(_TOO_LARGE) if line is None else self._answer(line)
                self._mark(connection, time.monotonic())
                _send(connection, reply)
        finally:
            with self._lock:
                self._idle_since.pop(connection, None)
                connection.close()

    def _mark(self, connection: socket.socket, idle_since: float | None) -> None:
        with self._lock:
            if connection in self._idle_since:
                self._idle_since[connection] = idle_since


def _identity_of(path: Path) -> tuple[int, int, int]:
    found = os.lstat(path)
    return found.st_dev, found.st_ino, found.st_mode


def _lines(connection: socket.socket) -> Iterator[bytes | None]:
    """Yield each request line, or None as soon as a line is known to be too long."""
    with connection.makefile("rb") as stream, contextlib.suppress(OSError):
        while line := stream.readline(MAX_REQUEST_BYTES + 1):
            if len(line) > MAX_REQUEST_BYTES and not line.endswith(b"\n"):
                yield None
                while (rest := stream.readline(1 << 16)) and not rest.endswith(b"\n"):
                    pass
            elif line.strip():
                yield line


def _send(connection: socket.socket, reply: Reply) -> None:
    with contextlib.suppress(OSError):  # the client has gone, but what else it sent is still carried out
        connection.sendall(protocol.encode(reply))


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _peer_uid(connection: socket.socket) -> int | None:
    # The uid is the second field of both Linux's `ucred` and macOS's `xucred` (SOL_LOCAL, LOCAL_PEERCRED).
    option = (socket.SOL_SOCKET, socket.SO_PEERCRED, 12) if sys.platform == "linux" else (0, 1, 76)
    try:
        return int(struct.unpack_from("II", connection.getsockopt(*option))[1])
    except OSError:
        # macOS forgets a peer that has already left. The socket's mode and folder keep others out anyway.
        return None if sys.platform == "linux" else os.getuid()

"""Talking to a running daemon."""

from __future__ import annotations

import json
import socket
import time
from typing import Any

from omwatch import protocol
from omwatch.errors import OmwatchError
from omwatch.paths import Paths
from omwatch.protocol import Reply
from omwatch.system.text import read_json

RESTART = "Run `omwatch stop`, then `omwatch start`."

_STARTING_SECONDS = 60.0
_REBINDING_SECONDS = 10.0


class NoDaemon(OmwatchError):
    def __init__(self) -> None:
        super().__init__("no_daemon", "The daemon is not running.", "Run `omwatch start`.")


class Unresponsive(OmwatchError):
    def __init__(self, cause: str) -> None:
        super().__init__("unresponsive", cause, RESTART)


class Unreachable(Unresponsive):
    def __init__(self, pid: int) -> None:
        super().__init__(f"The daemon (pid {pid}) is running, but its socket cannot be reached.")


class Patience:
    """How long to wait for the socket of a daemon that has the lock."""

    def __init__(self, paths: Paths) -> None:
        self._paths, self._began = paths, time.monotonic()
        self._listening_since: float | None = None

    def check(self, pid: int | None) -> None:
        """Raises when the wait is in vain. A start may have an archive to migrate; a lost socket is soon back."""
        now = time.monotonic()
        if pid is None or read_json(self._paths.endpoint).get("pid") != pid:
            self._listening_since = None
        elif self._listening_since is None:
            self._listening_since = now
        is_lost = self._listening_since is not None and now - self._listening_since > _REBINDING_SECONDS
        if pid is not None and (is_lost or now - self._began > _STARTING_SECONDS):
            raise Unreachable(pid)
        if now - self._began > _STARTING_SECONDS:
            cause = f"The daemon has not answered in {_STARTING_SECONDS:.0f} s."
            raise OmwatchError("start_failed", cause, "See `omwatch logs`, or run `omwatch run` to watch it.")


def request(paths: Paths, op: str, wait: float | None = 2.0, /, **fields: Any) -> Reply:
    """Send one request and return its reply's data, giving up after `wait` seconds."""
    deadline = None if wait is None else time.monotonic() + wait
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(wait)
        try:
            _connect(connection, paths)
            connection.sendall(protocol.encode({"v": protocol.VERSION, "op": op, **fields}))
            return protocol.unwrap(json.loads(_read_line(connection, deadline)))
        except (TimeoutError, BlockingIOError):
            raise Unresponsive(f"The daemon is frozen: it did not answer within {wait:g} s.") from None
        except (OSError, EOFError):
            raise Unresponsive("The daemon closed the connection without answering.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unresponsive("The daemon's answer makes no sense.") from None


def _connect(connection: socket.socket, paths: Paths) -> None:
    try:
        connection.connect(json.loads(paths.endpoint.read_bytes())["socket"])
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError, ValueError, KeyError, TypeError):
        raise NoDaemon from None


def _read_line(connection: socket.socket, deadline: float | None) -> bytearray:
    line = bytearray()
    while not line.endswith(b"\n"):
        if deadline is not None:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            connection.settimeout(left)
        if not (chunk := connection.recv(1 << 16)):
            raise EOFError
        line += chunk
    return line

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

RESTART = "Run `omwatch stop`, then `omwatch start`."


class NoDaemon(OmwatchError):
    def __init__(self) -> None:
        super().__init__("no_daemon", "The daemon is not running.", "Run `omwatch start`.")


class Unresponsive(OmwatchError):
    def __init__(self, cause: str) -> None:
        super().__init__("unresponsive", cause, RESTART)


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

"""Where a command's operations run: in the daemon if there is one, else in this process."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol

from omwatch import client, lock
from omwatch.cli.screen import warn
from omwatch.paths import Paths
from omwatch.protocol import Reply, Request

if TYPE_CHECKING:
    from omwatch.operations.runtime import Runtime

_READ_SECONDS = 10.0
_STARTING_SECONDS = 60.0


class Perform(Protocol):
    def __call__(self, op: str, wait: float | None = ..., /, **fields: Any) -> Reply: ...


def in_pi() -> bool:
    """Whether this command runs in Pi's shell, so that a model reads what it prints."""
    return os.environ.get("PI_CODING_AGENT") == "true"


def read(op: str, /, **fields: Any) -> Reply:
    """Perform an operation that only reads. It works even while the daemon is frozen."""
    with reading() as perform:
        return perform(op, **fields)


@contextlib.contextmanager
def reading() -> Iterator[Perform]:
    paths = Paths.from_environment()
    with contextlib.ExitStack() as stack:
        here: list[Runtime] = []

        def perform(op: str, wait: float | None = _READ_SECONDS, /, **fields: Any) -> Reply:
            fields["in_pi"] = in_pi()
            if not here:
                with contextlib.suppress(client.NoDaemon, client.Unresponsive):
                    return client.request(paths, op, wait, **fields)
            from omwatch.operations import local, registry

            here[:] = here or [stack.enter_context(local.reading(paths, _announce_wait))]
            return registry.perform(here[0], Request(op, fields))

        yield perform


def read_here(paths: Paths, op: str, /, **fields: Any) -> Reply:
    from omwatch.operations import local, registry

    with local.reading(paths, _announce_wait) as context:
        return registry.perform(context, Request(op, fields | {"in_pi": in_pi()}))


def write(op: str, /, **fields: Any) -> Reply:
    with writing() as perform:
        return perform(op, None, **fields)


@contextlib.contextmanager
def writing() -> Iterator[Perform]:
    """Yields a way to perform any operation. Without a daemon, the lock is held meanwhile."""
    paths = Paths.from_environment()
    with contextlib.ExitStack() as stack:
        if (context := _lock_unless_daemon(paths, stack)) is None:
            yield lambda op, wait=None, /, **fields: client.request(paths, op, wait, **fields)
        else:
            from omwatch.operations import registry

            yield lambda op, _wait=None, /, **fields: registry.perform(context, Request(op, fields))


def _lock_unless_daemon(paths: Paths, stack: contextlib.ExitStack) -> Runtime | None:
    deadline = time.monotonic() + _STARTING_SECONDS
    while not _daemon_answers(paths):
        import logging

        from omwatch.operations import local

        logging.getLogger("omwatch").addHandler(logging.NullHandler())  # results say all that the log would
        try:
            return stack.enter_context(local.writing(paths, _announce_wait))
        except lock.DaemonRunning as running:  # it is starting, or stopping
            if time.monotonic() > deadline:
                raise client.Unresponsive(f"{running.cause} Its socket cannot be reached.") from None
    return None


def _daemon_answers(paths: Paths) -> bool:
    try:
        client.request(paths, "progress", _READ_SECONDS)
    except client.NoDaemon:
        return False
    return True


def _announce_wait(holder: lock.Holder) -> None:
    warn(f"Waiting for another omwatch command (pid {holder.pid}) to finish.")

"""Send a front end's requests to the daemon if there is one, and run them in this process if not."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

from omwatch import client
from omwatch.errors import OmwatchError
from omwatch.model.audience import OWNER, Audience, AudienceKind
from omwatch.operations.core import version
from omwatch.paths import Paths
from omwatch.system import lock

if TYPE_CHECKING:
    from omwatch.operations.core.runtime import Runtime

_STATUS_SECONDS = 2.0
_READ_SECONDS = 10.0
_BUSY_SECONDS = 30.0  # for a daemon that is working on a request of ours

FREQUENT_READS = frozenset(
    {"context", "progress", "recall", "search", "session_list", "session_show", "status", "why"}
)
"""Operations that run anywhere.

Listing them saves importing their modules, which is slower than the daemon's answer.
"""


class Dispatcher:
    """Whatever it opens in this process, including the lock, stays open until the `with` block ends."""

    def __init__(self, paths: Paths, on_wait: Callable[[lock.Holder], None]) -> None:
        """`on_wait` is called when another command holds the lock."""
        self._paths, self._on_wait = paths, on_wait
        self._stack = contextlib.ExitStack()
        self._runtime: Runtime | None = None
        self._daemon_writes = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def perform(self, op: str, audience: Audience, /, **fields: object) -> Any:
        """Returns the operation's result. Fields are named as on the socket, and None means absent."""
        fields = {name: value for name, value in fields.items() if value is not None}
        if op == "status":
            return self._status(audience, fields)
        is_local, needs_lock = _placement(op)
        if needs_lock:
            self.prepare_to_write()
        if self._daemon_writes and not audience.sees_raw:
            return self._ask_daemon(op, audience, fields, None if needs_lock else _BUSY_SECONDS)
        if not (is_local or audience.sees_raw or self._runtime):
            with contextlib.suppress(client.NoDaemon, client.Unresponsive):
                return self._ask_daemon(op, audience, fields, _READ_SECONDS)
            with contextlib.suppress(lock.DaemonRunning):
                return self._perform_here(op, audience, fields)
            self.prepare_to_write()  # a daemon that is starting has yet to make or migrate the archive
            return self.perform(op, audience, **fields)
        return self._perform_here(op, audience, fields)

    def update_lean_context(self, audience: Audience, project: str | None) -> list[str]:
        """Call when a change to the notes answers `lean_context_is_behind`. Returns a warning for each failure."""
        try:
            errors = self.perform("notes_changed", audience, project=project)["errors"]
        except OmwatchError as error:
            errors = [str(error)]
        return [f"Lean Context will follow once this is fixed. {error}" for error in errors]

    def prepare_to_write(self) -> None:
        """Find the daemon, or take the lock."""
        patience = client.Patience(self._paths)
        while not (self._daemon_writes or (self._runtime and self._runtime.running)):
            with contextlib.suppress(client.NoDaemon):
                self._ask_daemon("progress", OWNER, {}, _READ_SECONDS)
                self._daemon_writes = True
                return
            from omwatch.operations.core import local

            try:
                self._runtime = self._stack.enter_context(local.writing(self._paths, self._on_wait))
            except lock.DaemonRunning:  # it is starting or stopping, or has lost its socket
                if holder := lock.holder(self._paths):
                    patience.check(holder.pid)

    def _ask_daemon(
        self, op: str, audience: Audience, fields: Mapping[str, object], wait: float | None
    ) -> Any:
        if mismatch := version.mismatch(self._paths):
            raise mismatch
        return client.request(self._paths, op, wait, **{**fields, **_audience_fields(audience)})

    def _perform_here(self, op: str, audience: Audience, fields: Mapping[str, object]) -> Any:
        from omwatch.operations.core import local, registry

        self._runtime = self._runtime or self._stack.enter_context(local.reading(self._paths, self._on_wait))
        return registry.perform(self._runtime, op, fields, audience)

    def _status(self, audience: Audience, fields: Mapping[str, object]) -> Any:
        """If the daemon gives no report, the reason becomes part of one that is made from the files."""
        try:
            report = self._ask_daemon("status", audience, fields, _STATUS_SECONDS)
        except OmwatchError as error:
            from omwatch.operations.status import add_silent_daemon

            return add_silent_daemon(self._perform_here("status", audience, fields), self._paths, error)
        if os.path.realpath(self._paths.sessions) in report["ledgers"].get("roots", ()):
            return report
        from omwatch.operations.status import check_sessions_are_read

        return check_sessions_are_read(report, self._paths)


def _placement(op: str) -> tuple[bool, bool]:
    """Whether the operation runs in the command's process, and whether it needs the lock."""
    if op in FREQUENT_READS:
        return False, False
    from omwatch.operations.core.operation import Runs
    from omwatch.operations.core.registry import load

    return load(op).runs in (Runs.HERE, Runs.CHANGING_NOTES), load(op).runs is Runs.WITH_THE_LOCK


def _audience_fields(audience: Audience) -> dict[str, object]:
    if audience.kind is AudienceKind.AGENT:
        return {"agent": True, "can_confirm": audience.can_confirm, "confirmed": audience.confirmed}
    return {"in_pi": not audience.is_owner}

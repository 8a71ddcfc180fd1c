"""Where a front door's requests are performed: in the daemon if there is one, else in this process."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Self, TypeVar, cast

from omwatch import client
from omwatch.errors import OmwatchError
from omwatch.model.audience import OWNER, Audience
from omwatch.operations import upgrades, wire
from omwatch.operations.requests import Progress, Request, Runs, Status
from omwatch.paths import Paths
from omwatch.system import lock

if TYPE_CHECKING:
    from omwatch.operations.runtime import Runtime
    from omwatch.render.status import Report

R = TypeVar("R")

_STATUS_SECONDS = 2.0
_READ_SECONDS = 10.0
_BUSY_SECONDS = 30.0  # for a daemon that is working on a request of ours


class Dispatcher:
    """What it opens in this process, the lock included, stays open until it is left."""

    def __init__(self, paths: Paths, on_wait: Callable[[lock.Holder], None]) -> None:
        """`on_wait` hears of another command that has the lock."""
        self._paths, self._on_wait = paths, on_wait
        self._stack = contextlib.ExitStack()
        self._here: Runtime | None = None
        self._daemon_writes = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def perform(self, request: Request[R], audience: Audience) -> R:
        if isinstance(request, Status):
            return cast(R, self._status(request, audience))
        if request.runs is Runs.WITH_THE_LOCK:
            self.prepare_to_write()
        if audience.sees_raw:
            return self._perform_here(request, audience)
        if self._daemon_writes:
            return self._ask_daemon(
                request, audience, None if request.runs is Runs.WITH_THE_LOCK else _BUSY_SECONDS
            )
        if request.runs is Runs.ANYWHERE and self._here is None:
            with contextlib.suppress(client.NoDaemon, client.Unresponsive):
                return self._ask_daemon(request, audience, _READ_SECONDS)
        try:
            return self._perform_here(request, audience)
        except lock.DaemonRunning as running:
            # The archive is of an older format, and so is the daemon that has it, until `omwatch install`.
            with contextlib.suppress(client.NoDaemon):
                return self._ask_daemon(request, audience, _READ_SECONDS)
            raise running from None

    def prepare_to_write(self) -> None:
        """Find the daemon, or take the lock."""
        patience = client.Patience(self._paths)
        while not (self._daemon_writes or (self._here and self._here.running)):
            with contextlib.suppress(client.NoDaemon):
                self._ask_daemon(Progress(), OWNER, _READ_SECONDS)
                self._daemon_writes = True
                return
            from omwatch.operations import local

            try:
                self._here = self._stack.enter_context(local.writing(self._paths, self._on_wait))
            except lock.DaemonRunning:  # it is starting or stopping, or has lost its socket
                if holder := lock.holder(self._paths):
                    patience.check(holder.pid)

    def _ask_daemon(self, request: Request[R], audience: Audience, wait: float | None) -> R:
        try:
            return cast(R, client.request(self._paths, request.op, wait, **wire.fields(request, audience)))
        except OmwatchError as error:
            # An earlier release cannot tell that its files were replaced under it.
            if error.code in ("internal", "unknown_op") and (cause := upgrades.trouble(self._paths)):
                raise cause from None
            raise

    def _perform_here(self, request: Request[R], audience: Audience) -> R:
        from omwatch.operations import local, registry

        self._here = self._here or self._stack.enter_context(local.reading(self._paths, self._on_wait))
        return registry.perform(self._here, request, audience)

    def _status(self, request: Status, audience: Audience) -> Report:
        """Why the daemon is silent is itself part of the answer."""
        try:
            report = self._ask_daemon(request, audience, _STATUS_SECONDS)
        except OmwatchError as silence:
            from omwatch.operations import status

            return status.without_daemon(self._paths, silence, lambda: self._perform_here(request, audience))
        # Only this side can know that the daemon is of another installation, or too old to notice an upgrade.
        has_noticed = any(each["code"] in upgrades.CODES for each in report["problems"])
        if not has_noticed and (trouble := upgrades.trouble(self._paths, daemon_saw_none=True)):
            report["problems"].insert(0, {"code": trouble.code, "cause": trouble.cause, "fix": trouble.fix})
            report["healthy"] = False
        return report

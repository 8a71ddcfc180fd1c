"""Perform a tool call as the agent. Nothing stays open between two calls, least of all the archive's lock."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from omwatch.errors import OmwatchError
from omwatch.mcp.tools import ToolCall
from omwatch.model.audience import Audience
from omwatch.operations.core.dispatch import Dispatcher
from omwatch.paths import Paths
from omwatch.system import last_config, lock

# Together well under the minute after which Codex gives up on a tool.
_LOCK_SECONDS = 10.0
_READING_SECONDS = 10.0
_DAEMON_SECONDS = 2.0  # it goes on reading afterwards, which this process cannot
_POLL_SECONDS = 0.05

_SHOW_SENSITIVE = "Show these sensitive memories to the model?"


@dataclass(frozen=True)
class ToolAnswer:
    text: str
    """For the model."""
    question: str
    """For the user alone. Empty unless something is held back."""
    held: tuple[str, ...]


class ToolRunner:
    def __init__(self, paths: Paths, may_read_sessions: Callable[[], bool]) -> None:
        self._paths, self._may_read_sessions = paths, may_read_sessions
        self._one_at_a_time = threading.Lock()
        self._waits_until = 0.0
        """When the current call stops waiting for other commands to release the lock."""

    def answer(self, call: ToolCall, project: str, session_id: str | None, audience: Audience) -> ToolAnswer:
        if call.saves and os.environ.get("OMWATCH_PERSISTENCE") == "off":  # a session of Pi started the agent
            from omwatch.operations.shared import consent

            raise consent.off_refusal()
        # Named in every request, since the daemon searches the notes and this process writes them.
        store = self._paths.store(last_config.load(self._paths).store)
        with self._one_at_a_time, Dispatcher(self._paths, self._wait_or_refuse) as dispatcher:
            self._waits_until = time.monotonic() + _LOCK_SECONDS
            if call.needs_the_archive:
                self._catch_up(dispatcher, audience)
            reply = dispatcher.perform(
                call.op, audience, **call.fields, project=project, store=str(store), session_id=session_id
            )
            remarks = [reply["warning"]] if reply.get("warning") else []
            if reply.get("lean_context_is_behind"):
                remarks += dispatcher.update_lean_context(audience, project)
        return _answer(reply, remarks)

    def _catch_up(self, dispatcher: Dispatcher, audience: Audience) -> None:
        """If this fails, the archive still answers, and a search says that it may be behind."""
        with contextlib.suppress(OmwatchError, OSError):
            if self._await_other_commands():
                dispatcher.perform("catch_up", audience, timeout_ms=_DAEMON_SECONDS * 1000)
            elif self._may_read_sessions():
                dispatcher.prepare_to_write()
                dispatcher.perform("catch_up", audience, timeout_ms=_READING_SECONDS * 1000)

    def _await_other_commands(self) -> lock.Holder | None:
        """Returns who has the lock then: the daemon, or a command that takes long."""
        while (holder := lock.holder(self._paths)) and holder.role != "daemon":
            if time.monotonic() > self._waits_until:
                break
            time.sleep(_POLL_SECONDS)
        return holder

    def _wait_or_refuse(self, _holder: lock.Holder) -> None:
        """Another server may have taken the lock just after it was seen to be free."""
        if (holder := self._await_other_commands()) and holder.role != "daemon":
            cause = f"Another omwatch command (pid {holder.pid}) is writing to the archive."
            raise OmwatchError("locked", cause, "Let it finish.")


def _answer(reply: Mapping[str, Any], remarks: list[str]) -> ToolAnswer:
    held = reply.get("confirm", [])
    listing = [f"[{item['id']}] {item['text']}" for item in held]
    return ToolAnswer(
        "\n".join([reply["text"], *remarks]),
        "\n".join([reply.get("question", _SHOW_SENSITIVE), *listing]) if held else "",
        tuple(item["id"] for item in held),
    )

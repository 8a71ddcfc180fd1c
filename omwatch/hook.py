"""Answer an agent's hook. It runs with every prompt, so it imports little, and whatever goes wrong it says nothing."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, NoReturn

from omwatch.errors import OmwatchError
from omwatch.install import locations
from omwatch.model.audience import UNATTENDED
from omwatch.operations.core.dispatch import Dispatcher
from omwatch.paths import Paths, absolute
from omwatch.system import launcher, manifest

DEADLINE_SECONDS = 1.0
PROMPT_CHARACTERS = 20_000
_MAX_EVENT_BYTES = 16 << 20
_ERROR_END_CHARACTERS = 4000
_DAEMON_MS = 600
_CATCH_UP_MS = 200


def answer(agent: str, deadline: float = DEADLINE_SECONDS) -> NoReturn:
    """Read the event from stdin, write the answer to stdout, and end the process."""
    answers: list[str] = []

    def work() -> None:
        with contextlib.suppress(Exception):
            event = json.loads(sys.stdin.buffer.read(_MAX_EVENT_BYTES))
            for answer in _answers(agent, event):
                answers.append(json.dumps(answer))

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    # Starting Python has used some of the time, and ending it needs a little.
    worker.join(max(0, deadline - time.process_time() - 0.1))
    with contextlib.suppress(OSError):
        os.write(1, "".join(answers[-1:]).encode() if answers[-1:] != ["{}"] else b"")
    os._exit(0)


def _answers(agent: str, event: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each is better than the one before."""
    paths = locations.adopt()
    if agent == "pi":  # the extension's own request, when the daemon is away
        yield _perform(event)
        return
    if launcher.private_folder() and not paths.endpoint.exists():
        from omwatch.install import package

        if package.leaves_if_abandoned(paths):
            return
    name, has_context = event["hook_event_name"], "context" in manifest.parts(paths)
    if (fields := _fields(name, event, has_context)) is None:
        return
    session = {"session_id": event.get("session_id"), "session_file": event.get("transcript_path")}
    if fields.get("start") and has_context and not paths.endpoint.exists():
        # With no daemon the latest sessions may be unread. If reading them takes too long, a preview stands in.
        yield _output(name, _perform({**fields, "project": event["cwd"]}))
        with contextlib.suppress(OmwatchError), _dispatcher() as dispatcher:
            dispatcher.prepare_to_write()
            dispatcher.perform("catch_up", UNATTENDED, timeout_ms=_CATCH_UP_MS)
    yield _output(
        name, _perform({**fields, **session, "project": event["cwd"], "only_core": not has_context})
    )


def _fields(name: str, event: dict[str, Any], has_context: bool) -> dict[str, Any] | None:
    if name == "SessionStart":
        source = event.get("source", "startup")
        # A session that is resumed still has the core notes that it was given.
        return {
            "start": source in ("startup", "clear"),
            "core_in_text": "if_changed" if source == "resume" else "always",
        }
    if name == "UserPromptSubmit" and has_context:
        return {"prompt": event["prompt"][:PROMPT_CHARACTERS]}
    if name == "PostToolUseFailure" and has_context and not event.get("is_interrupt"):
        error, end = event["error"], _ERROR_END_CHARACTERS
        ends = error if len(error) <= 2 * end else f"{error[:end]}\n{error[-end:]}"
        return {"error": ends, "tool": event.get("tool_name"), "call_id": event.get("tool_use_id")}
    return None


def _perform(fields: dict[str, Any]) -> dict[str, Any]:
    with _dispatcher() as dispatcher:
        store = os.environ.get("OMWATCH_STORE")
        defaults = {"store": store and absolute(store), "timeout_ms": _DAEMON_MS}
        return dict(dispatcher.perform("context", UNATTENDED, **defaults | fields))


def _output(name: str, reply: dict[str, Any]) -> dict[str, Any]:
    if not (text := "\n".join(filter(None, [reply["text"], reply["hint"]]))):
        return {}
    return {
        "systemMessage": f"omwatch {reply['notice']}",
        "hookSpecificOutput": {"hookEventName": name, "additionalContext": text},
    }


def _dispatcher() -> Dispatcher:
    return Dispatcher(Paths.from_environment(), on_wait=lambda _holder: None)

"""Give what another agent needs in order to continue a session."""

from __future__ import annotations

import shlex
from typing import NotRequired, TypedDict

from omwatch.agents import AGENTS
from omwatch.context import given_log, handoff
from omwatch.model.audience import UNATTENDED, Audience
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import AgentName, SessionRequest


class SessionHandoffRequest(SessionRequest, frozen=True, kw_only=True):
    id: str
    """The session's id, the start of that, or its file."""
    to: AgentName | None = None
    """The agent for which to give a command."""


class SessionHandoffResult(TypedDict):
    id: str
    text: str
    command: NotRequired[str]
    """Starts that agent with the text."""


@operation()
def session_handoff(
    runtime: Runtime, request: SessionHandoffRequest, audience: Audience
) -> SessionHandoffResult:
    with runtime.view(request, UNATTENDED) as view:  # whoever asks, a model reads it
        addition, heading = handoff.of_session(view, request.id)
        if request.session_id:
            given_log.record(runtime.paths, view, request.session_id, addition)
    result: SessionHandoffResult = {"id": heading.id, "text": addition.text}
    if request.to:
        result["command"] = shlex.join(
            [request.to, *AGENTS[request.to].prompt_option, f"{addition.text}\n{handoff.REQUEST}"]
        )
    return result

"""Give a session and its passages."""

from __future__ import annotations

from omwatch.errors import OmwatchError, Refused
from omwatch.lookup import sessions
from omwatch.lookup.sessions import TranscriptLine
from omwatch.model.audience import Audience
from omwatch.model.session_json import PassageJson, SessionJson
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.sessions import passages_json, session_json
from omwatch.store.ids import parse_prefix

_AROUND = 10


class SessionShowRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str
    """The session's id, the start of that, or its file."""
    around: str | None = None
    """Show only this passage, and ten on either side of it."""


class SessionShowResult(SessionJson):
    passages: list[PassageJson]
    total: int
    withheld: int


@operation()
def session_show(runtime: Runtime, request: SessionShowRequest, audience: Audience) -> SessionShowResult:
    with runtime.view(request, audience) as view:
        found = sessions.transcript(view, request.id, request.project or "/")
        summary = session_json(view, found.summary)
    lines = _around(found.lines, request.around) if request.around else found.lines
    return {
        **summary,
        "passages": passages_json(lines),
        "total": len(found.lines),
        "withheld": found.withheld,
    }


def _around(lines: list[TranscriptLine], typed: str) -> list[TranscriptLine]:
    prefix = parse_prefix(typed)
    places = {
        line.id: at for at, line in enumerate(lines) if line.id.startswith(prefix) or line.entry_id == typed
    }
    if not places:
        raise OmwatchError(
            "not_found", f"No passage {prefix} in that session.", "Give the id of a `search` hit in it."
        )
    if len({lines[at].entry_id for at in places.values()}) > 1:
        raise Refused("ambiguous", f"{prefix} could be any of {len(places)} passages.", "Give more digits.")
    at = min(places.values())
    return lines[max(0, at - _AROUND) : at + _AROUND + 1]

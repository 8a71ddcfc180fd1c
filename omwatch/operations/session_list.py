"""List sessions, newest first."""

from __future__ import annotations

from typing import TypedDict

from omwatch.lookup import filters, sessions
from omwatch.lookup.session_list import SessionList, first
from omwatch.lookup.sessions import Summary
from omwatch.model.audience import Audience
from omwatch.model.session_json import SessionJson
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import FilteredRequest, Limit
from omwatch.operations.shared.freshness import is_caught_up
from omwatch.operations.shared.sessions import session_json


class SessionListRequest(FilteredRequest, frozen=True, kw_only=True):
    limit: Limit = 20
    after: str | None = None
    """The id of the last session of the page before."""
    all: bool = False
    """List subagents and repeated headless runs too."""
    without_files: bool = False
    """Leave `written` and `read` empty, which is faster."""


class SessionListResult(TypedDict):
    sessions: list[SessionJson]
    more: bool
    """Whether `limit` has cut the list."""
    caught_up: bool
    enabled: bool


@operation()
def session_list(runtime: Runtime, request: SessionListRequest, audience: Audience) -> SessionListResult:
    with runtime.view(request, audience) as view:
        after = sessions.stored_session(view, request.after, emptied=True) if request.after else None
        every = SessionList(view, request.filter(), unfolded=request.all).headings(
            request.project or "/", after
        )
        listed, more = first(every, request.limit)
        found = [
            Summary(heading, [], []) if request.without_files else sessions.with_files(view, heading)
            for heading in listed
        ]
        described = [session_json(view, summary) for summary in found]
        edits = filters.last_edits(view, request.file) if request.file else {}
        for session in described if request.file else ():
            session["edit"] = edits.get(session["id"])
        return {
            "sessions": described,
            "more": more,
            "caught_up": is_caught_up(runtime, view.db, thorough=not found),
            "enabled": runtime.config.sessions.enabled,
        }

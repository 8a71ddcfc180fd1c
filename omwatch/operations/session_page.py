"""Give up to 100 turns of a session, and the memories that cite them.

In the reply, `earlier` is how many of the `total` messages come before this page.
"""

from __future__ import annotations

from omwatch.lookup import headings, sessions, turns
from omwatch.lookup.sessions import Summary
from omwatch.lookup.timeline import MarkerJson
from omwatch.lookup.turns import PageJson, TurnJson, TurnTextJson
from omwatch.model.audience import Audience
from omwatch.model.session_json import SessionJson
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.sessions import session_json

__all__ = ["MarkerJson", "SessionPageResult", "TurnJson", "TurnTextJson", "session_page"]


class SessionPageRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str
    around: str | None = None
    """The id of a passage or an entry that the page must show."""
    start: str | None = None
    """A reply's `next`, for the page after that one."""
    end: str | None = None
    """A reply's `start`, for the page before that one, or `end` for the last page."""


class SessionPageResult(SessionJson, PageJson):
    """`start` is where this page begins, and so the `end` of the one before. `next` is where the next does."""

    around: str | None


@operation()
def session_page(runtime: Runtime, request: SessionPageRequest, audience: Audience) -> SessionPageResult:
    with runtime.view(request, audience) as view:
        session, around = sessions.stored_session(view, request.id), None
        if request.around:
            start, around = turns.start_around(view, session, request.around)
            page = turns.page_from(view, session, start)
        elif request.end:
            page = turns.page_before(view, session, turns.parse_cursor(request.end))
        else:
            page = turns.page_from(view, session, turns.parse_cursor(request.start or "_0"))
        heading = headings.of(view, session, view.hidden_messages, "/")  # its command may be pasted anywhere
        return {**session_json(view, Summary(heading, [], [])), **page, "around": around}

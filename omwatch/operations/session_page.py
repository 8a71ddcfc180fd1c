"""Give up to 100 turns of a session, and the memories that cite them."""

from __future__ import annotations

from typing import TypedDict

from omwatch.lookup import headings, sessions, turns
from omwatch.lookup.sessions import Summary
from omwatch.lookup.timeline import TimelineMarker
from omwatch.lookup.turns import Turn
from omwatch.model.audience import Audience
from omwatch.model.disclosed import Disclosed, HitJson
from omwatch.model.session_json import SessionJson
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.sessions import session_json
from omwatch.store import messages


class SessionPageRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str
    around: str | None = None
    """The id of a passage or an entry that the page must show."""
    start: str | None = None
    """A reply's `next`, for the page after that one."""
    end: str | None = None
    """A reply's `start`, for the page before that one, or `end` for the last page."""


class TurnTextJson(TypedDict):
    ids: list[str]
    role: str
    text: Disclosed
    privacy: str
    closed: str | None


class MarkerJson(TypedDict):
    kind: str
    session_id: str | None
    entry_id: str | None
    messages: int


class TurnJson(TypedDict):
    entry_id: str
    time: str | None
    said: list[TurnTextJson]
    cited_by: list[str]
    withheld: bool
    off_branch: bool
    subagent: bool
    task: bool
    joints: list[MarkerJson]


class SessionPageResult(SessionJson):
    """`start` is where this page begins, and so the `end` of the one before. `next` is where the next does."""

    turns: list[TurnJson]
    memories: list[HitJson]
    ending: list[MarkerJson]
    total: int
    earlier: int
    """How many of the `total` messages come before this page."""
    around: str | None
    start: str | None
    has_earlier: bool
    next: str | None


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
        return {
            **session_json(view, Summary(heading, [], [])),
            "turns": [_turn(turn) for turn in page.turns],
            "memories": page.memories,
            "ending": [_marker(marker) for marker in page.ending],
            "total": messages.count_before(view.db, session.number, messages.END),
            "earlier": messages.count_before(view.db, session.number, page.turns[0].message.cursor)
            if page.turns
            else 0,
            "around": around.entry_id if around else None,
            "start": turns.as_text(page.turns[0].message.cursor) if page.turns else None,
            "has_earlier": page.has_earlier,
            "next": turns.as_text(page.next.cursor) if page.next else None,
        }


def _turn(found: Turn) -> TurnJson:
    return {
        "entry_id": found.message.entry_id,
        "time": found.message.time or None,
        "said": [
            {
                "ids": text.ids,
                "role": text.role,
                "text": text.text,
                "privacy": text.level,
                "closed": text.closed,
            }
            for text in found.said
        ],
        "cited_by": found.cited_by,
        "withheld": found.is_withheld,
        "off_branch": found.is_off_branch,
        "subagent": found.is_subagent,
        "task": found.is_task,
        "joints": [_marker(marker) for marker in found.markers],
    }


def _marker(found: TimelineMarker) -> MarkerJson:
    return {
        "kind": found.kind,
        "session_id": found.session_id,
        "entry_id": found.entry_id,
        "messages": found.messages,
    }

"""Listing sessions, showing one's conversation, and counting what was said by day."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from omwatch.errors import OmwatchError, Refused
from omwatch.lookup import calendar, headings, sessions, turns
from omwatch.lookup.sessions import Summary, TranscriptLine
from omwatch.lookup.timeline import TimelineMarker
from omwatch.lookup.turns import Turn
from omwatch.lookup.view import View
from omwatch.model.audience import Audience
from omwatch.operations import filters, hit_result, requests, results
from omwatch.operations.runtime import Runtime
from omwatch.store import projects
from omwatch.store.ids import parse_prefix
from omwatch.system import clock

_DEFAULT_LIMIT = 20
_DEFAULT_DAYS = 56
_AROUND = 10


def session_list(
    runtime: Runtime, request: requests.SessionList, audience: Audience
) -> results.SessionsListed:
    narrowed, limit = filters.narrowing_of(request), filters.limit_of(request.limit, _DEFAULT_LIMIT)
    with runtime.view(request, audience) as view:
        every = sessions.listed(view, narrowed, request.project or "/", after=request.after)
        found = [
            Summary(each, [], []) if request.without_files else sessions.with_files(view, each)
            for each in itertools.islice(every, limit)
        ]
        return {
            "sessions": [_as_result(view, each) for each in found],
            "caught_up": filters.is_caught_up(runtime, view.db, thorough=not found),
            "enabled": runtime.config.sessions.enabled,
        }


def session_show(runtime: Runtime, request: requests.SessionShow, audience: Audience) -> results.SessionShown:
    with runtime.view(request, audience) as view:
        found = sessions.transcript(view, request.id, request.project or "/")
        summary = _as_result(view, found.summary)
    lines = _around(found.lines, request.around) if request.around else found.lines
    return {**summary, "passages": passages(lines), "total": len(found.lines), "withheld": found.withheld}


def session_page(runtime: Runtime, request: requests.SessionPage, audience: Audience) -> results.SessionPage:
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
            **_as_result(view, Summary(heading, [], [])),
            "turns": [_turn(each) for each in page.turns],
            "memories": [hit_result.of(view, each) for each in page.memories],
            "ending": [_joint(each) for each in page.ending],
            "total": session.size,
            "around": around.entry_id if around else None,
            "start": turns.as_text(page.turns[0].message.cursor) if page.turns else None,
            "has_earlier": page.has_earlier,
            "next": turns.as_text(page.next.cursor) if page.next else None,
        }


def activity(runtime: Runtime, request: requests.Activity, audience: Audience) -> results.Activity:
    """Without `until`, the days end with the last on which anything was said."""
    until = clock.parse_date(request.until, last=True) if request.until else None
    with runtime.view(request, audience) as view:
        found = calendar.up_to(view, until, filters.limit_of(request.days, _DEFAULT_DAYS))
    return {
        "days": [{"date": str(day), "messages": messages} for day, messages in found.messages.items()],
        "earlier": str(found.earlier) if found.earlier else None,
        "later": str(found.later) if found.later else None,
    }


def _turn(found: Turn) -> results.Turn:
    return {
        "entry_id": found.message.entry_id,
        "time": found.message.time or None,
        "said": [
            {
                "ids": each.ids,
                "role": each.role,
                "text": each.text,
                "privacy": each.level,
                "closed": each.closed,
            }
            for each in found.said
        ],
        "cited_by": found.cited_by,
        "withheld": found.is_withheld,
        "off_branch": found.is_off_branch,
        "subagent": found.is_subagent,
        "joints": [_joint(each) for each in found.joints],
    }


def _joint(found: TimelineMarker) -> results.Joint:
    return {
        "kind": found.kind,
        "session_id": found.session_id,
        "entry_id": found.entry_id,
        "messages": found.messages,
    }


def _around(lines: list[TranscriptLine], typed: str) -> list[TranscriptLine]:
    prefix = parse_prefix(typed)
    places = {
        each.id: at for at, each in enumerate(lines) if each.id.startswith(prefix) or each.entry_id == typed
    }
    if not places:
        raise OmwatchError(
            "not_found", f"No passage {prefix} in that session.", "Give the id of a `search` hit in it."
        )
    if len({lines[at].entry_id for at in places.values()}) > 1:
        raise Refused("ambiguous", f"{prefix} could be any of {len(places)} passages.", "Give more digits.")
    at = min(places.values())
    return lines[max(0, at - _AROUND) : at + _AROUND + 1]


def passages(lines: Iterable[TranscriptLine]) -> list[results.Passage]:
    return [
        {
            "id": each.id,
            "role": each.role,
            "text": each.text,
            "entry_id": each.entry_id,
            "time": each.time or None,
            "continues": each.continues,
        }
        for each in lines
    ]


def _as_result(view: View, summary: Summary) -> results.Session:
    found = summary.heading
    return {
        "id": found.id,
        "agent": found.agent,
        "title": found.title,
        "started": found.started or None,
        "ended": found.ended or None,
        "file": found.file,
        "exists": found.exists,
        "resume": found.resume,
        "project": str(projects.root_of(view.db, found.project_id)),
        "written": summary.written,
        "read": summary.read,
        "spawned_by": found.spawned_by,
        "title_privacy": found.title_level,
    }

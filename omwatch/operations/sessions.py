"""Listing sessions, and showing one's conversation."""

from __future__ import annotations

from collections.abc import Iterable

from omwatch.archive import projects
from omwatch.archive.ids import parse_prefix
from omwatch.errors import OmwatchError, Refused
from omwatch.lookup import sessions
from omwatch.lookup.sessions import Line, Summary
from omwatch.lookup.view import View
from omwatch.operations import asking, requests, results
from omwatch.operations.runtime import Runtime
from omwatch.privacy import Audience

_DEFAULT_LIMIT = 20
_AROUND = 10


def session_list(
    runtime: Runtime, request: requests.SessionList, audience: Audience
) -> results.SessionsListed:
    narrowed, limit = asking.narrowing_of(request), asking.limit_of(request.limit, _DEFAULT_LIMIT)
    with runtime.view(request, audience) as view:
        found = sessions.listed(view, narrowed, limit, request.project or "/")
        return {
            "sessions": [_as_result(view, each) for each in found],
            "caught_up": asking.is_caught_up(runtime, view.db, thorough=not found),
            "enabled": runtime.config.sessions.enabled,
        }


def session_show(runtime: Runtime, request: requests.SessionShow, audience: Audience) -> results.SessionShown:
    with runtime.view(request, audience) as view:
        found = sessions.transcript(view, request.id, request.project or "/")
        summary = _as_result(view, found.summary)
    lines = _around(found.lines, request.around) if request.around else found.lines
    return {**summary, "passages": passages(lines), "total": len(found.lines), "withheld": found.withheld}


def _around(lines: list[Line], typed: str) -> list[Line]:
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


def passages(lines: Iterable[Line]) -> list[results.Passage]:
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


def _as_result(view: View, found: Summary) -> results.Session:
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
        "written": found.written,
        "read": found.read,
        "spawned_by": found.spawned_by,
    }

"""The pages that only show."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from datetime import date
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from starlette.responses import RedirectResponse, Response

from omwatch.errors import OmwatchError, Refused
from omwatch.model.session_json import SessionJson
from omwatch.notes.note import GLOBAL
from omwatch.system import clock
from omwatch.web import conversation
from omwatch.web.visit import Visit

if TYPE_CHECKING:
    from omwatch.operations.describe import DescribeResult
    from omwatch.operations.note_list import ListedNoteJson
    from omwatch.operations.shared.projects import ProjectJson

_ON_HOME = 6
_SESSIONS, _SESSIONS_OF_A_FILE = 30, 200
_HITS = 20
_NOTES = 100
_MEMORIES_OF_A_DAY = 50
_SCOPES = ("project", "global", "all")


class Repository(NamedTuple):
    folder: ProjectJson
    """The one that stands for it."""
    sessions: int
    memories: int
    is_current: bool


def start(visit: Visit) -> Response:
    return RedirectResponse(visit.link(), 303)


def not_found(visit: Visit) -> Response:
    raise OmwatchError("not_found", "There is no page at this address.", "Check it, or start from Home.")


def home(visit: Visit) -> Response:
    return visit.page(
        "home.html",
        repositories=_repositories(visit),
        activity=visit.perform("activity", until=visit.query_param("until")),
        sessions=visit.perform("session_list", limit=_ON_HOME, without_files=True),
        memories=visit.perform("search", kind="memory", limit=_ON_HOME)["hits"],
        notes=visit.perform("search", kind="note", limit=_ON_HOME // 2)["hits"],
    )


def _repositories(visit: Visit) -> list[Repository]:
    by_id: dict[str, list[ProjectJson]] = {}
    for project in visit.perform("project_list")["projects"]:
        by_id.setdefault(project["repository"], []).append(project)
    current = visit.perform("project_show")["projects"][0]["repository"]
    return [
        Repository(
            max(folders, key=lambda project: (project["exists"], project["sessions"])),
            sum(project["sessions"] for project in folders),
            sum(project["memories"] for project in folders),
            id == current,
        )
        for id, folders in by_id.items()
    ]


def search(visit: Visit) -> Response:
    """A filter that is refused, as a date is while it is half typed, leaves the form in place."""
    try:
        scope = _scope(visit.query_param("scope") or "project")
        limit = visit.query_number("limit") or _HITS
        filters = _asked(visit, "kind", "role", "session", "as_of", "type") | _filters(visit)
        found = visit.perform("search", query=visit.query_param("q"), scope=scope, limit=limit, **filters)
    except OmwatchError as error:
        return visit.page("search.html", error)
    touching = _a_page_of_sessions(visit, **_filters(visit))[0] if visit.query_param("file") else []
    return visit.page(
        "search.html",
        found=found,
        limit=limit,
        writers=[session for session in touching if session["edit"]][:_ON_HOME],
    )


def _scope(typed: str) -> str:
    if typed not in _SCOPES:
        raise Refused("bad_request", f"Unknown scope {typed[:40]!r}.", f"Use one of: {', '.join(_SCOPES)}.")
    return typed


def _filters(visit: Visit) -> dict[str, Any]:
    return {"by": visit.query_param("agent"), **_asked(visit, "since", "until", "file")}


def _asked(visit: Visit, *names: str) -> dict[str, Any]:
    return {name: visit.query_param(name) for name in names}


def sessions(visit: Visit) -> Response:
    try:
        shown, after = _a_page_of_sessions(visit, **_filters(visit))
    except OmwatchError as error:
        return visit.page("sessions.html", error)
    return visit.page("sessions.html", sessions=shown, after=after)


def _a_page_of_sessions(visit: Visit, **filters: Any) -> tuple[list[SessionJson], str | None]:
    """A page of sessions, and the id that the next page comes after. For a file there is one page, writers first."""
    listing = partial(visit.perform, "session_list", without_files=True, **filters)
    if filters.get("file"):
        touching = listing(limit=_SESSIONS_OF_A_FILE)["sessions"]
        return sorted(touching, key=lambda session: not session["edit"]), None
    found = listing(limit=_SESSIONS, after=visit.query_param("after"))
    return found["sessions"], found["sessions"][-1]["id"] if found["more"] else None


def day(visit: Visit) -> Response:
    named = str(clock.parse_date(visit.path_param("day")))
    shown, after = _a_page_of_sessions(visit, since=named, until=named)
    memories = visit.perform("search", kind="memory", since=named, until=named, limit=_MEMORIES_OF_A_DAY + 1)
    return visit.page(
        "day.html",
        day_begins=clock.start_of(date.fromisoformat(named)),
        day=date.fromisoformat(named),
        activity=visit.perform("activity", until=named, days=1),
        sessions=shown,
        after=after,
        memories=memories["hits"][:_MEMORIES_OF_A_DAY],
        has_more=len(memories["hits"]) > _MEMORIES_OF_A_DAY,
    )


def session(visit: Visit) -> Response:
    if (id := visit.query_param("id")) is None:
        return RedirectResponse(visit.link("sessions"), 303)
    found = visit.perform("session_page", id=id, **_asked(visit, "around", "start", "end"))
    rows, ending = conversation.rows_of(found, visit.query_param("around"))
    return visit.page(
        "session.html",
        session=found,
        runs=[list(run) for _, run in itertools.groupby(rows, lambda row: row.turn["subagent"])],
        additions=visit.perform("given", session=found["id"])["additions"][::-1],
        ending=ending,
        terms=(visit.query_param("mark") or "")[:500].split(),
        has_parent=found["spawned_by"] is not None and _can_be_opened(visit, found["spawned_by"]),
    )


def _can_be_opened(visit: Visit, session_id: str) -> bool:
    try:
        visit.perform("session_page", id=session_id)
    except OmwatchError:
        return False
    return True


def why(visit: Visit) -> Response:
    try:
        found = (target := visit.query_param("target")) and visit.perform(
            "why", target=target, with_lines=True
        )
    except OmwatchError as error:
        return visit.page("why.html", error, found=None)
    by_session = itertools.groupby(found.get("lines", ()) if found else (), itemgetter("session"))
    return visit.page("why.html", found=found, runs=[list(run) for _, run in by_session])


def item(visit: Visit) -> Response:
    found = described(visit, with_later=True)
    shown = found["item"]
    if shown["kind"] == "passage" and not found["until"]:
        return RedirectResponse(visit.link_into_session(shown), 303)
    if shown["kind"] != "note":
        return visit.page("memory.html", found=found)
    return visit.page(
        "note.html",
        found=found,
        note=listed_note(visit, shown["id"]),
        history=visit.perform("note_history", id=shown["id"], scope="all")["events"],
    )


def listed_note(visit: Visit, id: str) -> ListedNoteJson:
    listed: list[ListedNoteJson] = visit.perform("note_list", about=id, closed=True, scope="all")["notes"]
    for note in listed:
        if note["id"] == id:
            return note
    raise OmwatchError("not_found", f"{id} is not a note.", "Correct it instead.")


def described(visit: Visit, with_later: bool = False, id: str | None = None) -> DescribeResult:
    """A note's address does not say whose it is, so it may be another project's."""
    if not visit.kind:
        not_found(visit)
    describe: Callable[..., DescribeResult] = partial(
        visit.perform, "describe", id=id or visit.path_param("id"), with_later=with_later
    )
    try:
        return describe()
    except OmwatchError as error:
        if error.code != "not_found" or visit.kind != "note":
            raise
    return describe(scope="all")


def notes(visit: Visit, error: OmwatchError | None = None) -> Response:
    """The notes page. With `error`, the form comes back as it was sent."""
    here = visit.perform("note_list", closed=True)
    every = [note for note in here["notes"] if note["scope"] != GLOBAL]
    every += visit.perform("note_list", closed=True, scope="global")["notes"]
    every.sort(key=lambda note: note["since"] or "")
    groups: dict[str, list[ListedNoteJson]] = {"project": [], "global": [], "closed": []}
    for note in reversed(every):
        scope = GLOBAL if note["scope"] == GLOBAL else "project"
        groups["closed" if note["status"] == "closed" else scope].append(note)
    return visit.page(
        "notes.html",
        error,
        groups=groups,
        first=(visit.query_number("page") or 0) * _NOTES,
        size=_NOTES,
        unreadable=here["unreadable"],
        history=visit.perform("note_history")["events"],
    )


def agent(visit: Visit) -> Response:
    page = visit.query_number("page") or 0
    return visit.page("agent.html", given=visit.perform("given", page=page), page=page)

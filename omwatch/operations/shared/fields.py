"""Request fields that several operations take."""

from __future__ import annotations

from typing import Annotated

import msgspec

from omwatch.agents import AGENTS
from omwatch.errors import Refused
from omwatch.model.filter import Filter
from omwatch.operations.core.operation import BaseRequest
from omwatch.system import clock
from omwatch.system.validation import one_of, text_like

AbsolutePath = Annotated[str, text_like(r"/[^\0\ud800-\udc7f\udd00-\udfff]{0,4095}", "an absolute path")]
Limit = Annotated[int, msgspec.Meta(ge=1, le=1000)]
AgentName = Annotated[str, one_of(AGENTS)]


class ProjectRequest(BaseRequest, frozen=True, kw_only=True):
    """A request about the sessions, memories and notes that can be read from a folder."""

    project: AbsolutePath | None = None
    """A folder of the project. Needed unless the scope is wider."""
    store: AbsolutePath | None = None
    """The notes' folder, if it is not the usual one."""
    scope: Annotated[str, one_of(("project", "global", "all"))] = "project"
    """`project` includes global notes. `global` is only those. `all` adds the user's other projects."""

    @property
    def folder(self) -> str:
        return required_project(self.project)


class SessionRequest(ProjectRequest, frozen=True, kw_only=True):
    """A request from a session, which is not offered what it still has in its context."""

    session_file: AbsolutePath | None = None
    """The file of the session that asks."""
    session_id: str | None = None
    """The id of the session that asks, if its file is not known."""


class FilteredRequest(SessionRequest, frozen=True, kw_only=True):
    since: str | None = None
    """YYYY-MM-DD, YYYY-MM, today, yesterday, a weekday, or an age such as 7d."""
    until: str | None = None
    """Like `since`. Its day is included."""
    by: AgentName | None = None
    """Include only this agent's sessions."""
    file: Annotated[str, text_like(r"[^\0]+", "a path with no NUL in it")] | None = None
    """Include only sessions that read or wrote this file or folder."""

    def filter(self) -> Filter:
        since = clock.parse_date(self.since) if self.since else None
        until = clock.parse_date(self.until, last=True) if self.until else None
        if since and until and since > until:
            raise Refused(
                "bad_date", f"Nothing can be since {since} and until {until}.", "Swap the two dates."
            )
        return Filter(since=since, until=until, agent=self.by, file=self.file)


class NoteChangeRequest(ProjectRequest, frozen=True, kw_only=True):
    session_file: AbsolutePath | None = None
    """The file of the session that asks. The change is refused while that session is off."""


def required_project(project: str | None) -> str:
    if project is None:
        raise Refused("bad_request", "This request needs `project`.", "See docs/reference/socket.md.")
    return project

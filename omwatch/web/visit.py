"""One request: its project, the operations that it has performed, and its page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from omwatch.errors import OmwatchError, Refused
from omwatch.model.disclosed import HitJson
from omwatch.model.message import Role
from omwatch.operations.core.dispatch import Dispatcher
from omwatch.web import templates
from omwatch.web.site import ListedProject, Outcome, Site

if TYPE_CHECKING:
    from omwatch.render.status import Report


_OUTCOME = "done"


class Visit:
    def __init__(self, site: Site, dispatcher: Dispatcher, request: Request, form: Mapping[str, str]) -> None:
        self._site, self._dispatcher, self._request = site, dispatcher, request
        self.form, self.may_change = form, site.may_change
        self.project: ListedProject | None = None
        self.health: Report | None = None

    def enter(self) -> None:
        """Health is asked for first: if the daemon is silent, all that follows is read from the files."""
        self.project = self._site.known_project(id := self._request.path_params.get("project"))
        self.health = self.perform("status", problems_only=True)
        self.project = self.project or self._site.find_project(self._dispatcher, id)

    def perform(self, op: str, /, **fields: object) -> Any:
        """Run the operation in this page's project."""
        project = self.project.root if self.project else None
        return self._dispatcher.perform(
            op, self._site.audience, **fields, project=project, store=self._site.store
        )

    def update_lean_context(self) -> list[str]:
        return self._dispatcher.update_lean_context(
            self._site.audience, self.project.root if self.project else None
        )

    def path_param(self, name: str) -> str:
        return str(self._request.path_params[name])

    @property
    def kind(self) -> str | None:
        """The kind of item that the path names, if it names one."""
        kind = self._request.path_params.get("kind")
        return kind if kind in ("memory", "note", "passage") else None

    def query_param(self, name: str) -> str | None:
        """An empty field counts as absent."""
        return self._request.query_params.get(name, "").strip() or None

    def query_number(self, name: str) -> int | None:
        if (typed := self.query_param(name)) is None:
            return None
        if not (typed.isascii() and typed.isdigit() and len(typed) < 10):
            raise Refused("bad_request", f"The {name} cannot be {typed[:40]!r}.", "Give a whole number.")
        return int(typed)

    # Addresses

    @property
    def root(self) -> str:
        """The path that every address starts with."""
        return str(self._request.scope["root_path"])

    def link(self, path: str = "", project_id: str | None = None, **query: str | int | None) -> str:
        if not (project_id := project_id or (self.project and self.project.id)):
            return f"{self.root}/"
        return _address(f"{self.root}/p/{project_id}/{quote(path)}", query)

    def link_to(self, hit: HitJson, action: str = "", **query: str | None) -> str:
        kind = hit["kind"] if hit["kind"] in ("note", "passage") else "memory"
        return self.link(f"{kind}/{hit['id']}/{action}".rstrip("/"), hit["project_id"], **query)

    def link_into_session(self, hit: HitJson, terms: Sequence[str] = ()) -> str:
        """A title is no turn, and heads every page of its session."""
        if hit["role"] == Role.TITLE:
            return self.link("session", hit["project_id"], id=hit["session_id"])
        around, mark = hit["id"] if hit["kind"] == "passage" else hit["entry_id"], " ".join(terms)
        return (
            self.link("session", hit["project_id"], id=hit["session_id"], around=around, mark=mark) + "#here"
        )

    def here(self, **changed: str | int | None) -> str:
        query = {**self._request.query_params, _OUTCOME: None, **changed}
        return _address(quote(self._request.url.path), query)

    def back_here(self) -> str:
        """For a change that is begun on this page. One that answers a form has no address of its own."""
        return self.here() if self._request.method == "GET" else self.link("notes")

    @property
    def back(self) -> str:
        """The page that a change was begun on. Only ever one of ours."""
        given = self.form.get("back") or self.query_param("back") or ""
        return given if given.startswith(f"{self.root}/p/") and given.isprintable() else self.link()

    # Replies

    def page(self, template: str, error: OmwatchError | None = None, **shown: object) -> Response:
        status = _status_of(error) if error else 200
        outcome = self._site.take(self.query_param(_OUTCOME) or "")
        onward = self.link("notes" if self.kind == "note" else "")
        if outcome and status == 404 and onward != self._request.url.path:
            return self.done(outcome, onward)  # the change has taken away the page that it was begun on
        html = templates.render(template, visit=self, outcome=outcome, error=error, **shown)
        return Response(html.encode(errors="backslashreplace"), status, media_type="text/html")

    def done(self, outcome: Outcome, onward: str | None = None) -> Response:
        parts = urlsplit(onward or self.back)
        query = {**dict(parse_qsl(parts.query)), _OUTCOME: self._site.keep(outcome)}
        return RedirectResponse(
            _address(parts.path, query) + (f"#{parts.fragment}" if parts.fragment else ""), 303
        )


def _status_of(error: OmwatchError) -> int:
    by_code = {"not_found": 404, "withheld": 403, "read_only_pages": 403, "too_large": 413, "internal": 500}
    return by_code.get(error.code, 400 if isinstance(error, Refused) else 503)


def _address(path: str, query: Mapping[str, str | int | None]) -> str:
    given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
    return f"{path}?{given}" if given else path

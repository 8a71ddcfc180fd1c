"""Which address leads to which page or change. Whatever goes wrong in one becomes a page that says so."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from omwatch import errors
from omwatch.errors import OmwatchError, Refused
from omwatch.operations.core.dispatch import Dispatcher
from omwatch.web import changes, pages
from omwatch.web.site import Site
from omwatch.web.visit import Visit

Handler = Callable[[Visit], Response]

_MAX_FORM_BYTES = 1 << 20
_PAGES: dict[str, Handler] = {
    "": pages.home,
    "search": pages.search,
    "sessions": pages.sessions,
    "day/{day}": pages.day,
    "session": pages.session,
    "why": pages.why,
    "notes": pages.notes,
    "agent": pages.agent,
    "{kind}/{id}": pages.item,
}
# The handler of the GET that asks for confirmation, if there is one, and that of the POST.
_CHANGES: dict[str, tuple[Handler | None, Handler]] = {
    "notes/add": (None, changes.add_note),
    "notes/undo": (None, changes.undo),
    "forget": (changes.ask_for_text, changes.forget_text),
    "session/forget": (changes.ask_to_forget, changes.forget),
    "{kind}/{id}/correct": (changes.ask_to_correct, changes.correct),
    "{kind}/{id}/close": (None, changes.close),
    "{kind}/{id}/reopen": (None, changes.reopen),
    "{kind}/{id}/edit": (changes.ask_to_edit, changes.edit),
    "{kind}/{id}/core": (None, changes.mark_core),
    "{kind}/{id}/privacy": (changes.ask_for_level, changes.set_level),
    "{kind}/{id}/forget": (changes.ask_to_forget, changes.forget),
}


def application(site: Site) -> Starlette:
    def route(path: str, handler: Handler, method: str = "GET", changes: bool = False) -> Route:
        return Route(path, _endpoint(site, handler, changes), methods=[method])

    return Starlette(
        routes=[
            route("/", pages.start),
            Route("/alive", lambda _: Response(status_code=204)),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            *(
                route(f"/p/{{project}}/{path}", handler, method, changes=True)
                for path, handlers in _CHANGES.items()
                for method, handler in zip(("GET", "POST"), handlers, strict=True)
                if handler
            ),
            *(route(f"/p/{{project}}/{path}", handler) for path, handler in _PAGES.items()),
            route("/{anything:path}", pages.not_found),
        ]
    )


def _endpoint(site: Site, handler: Handler, changes: bool) -> Callable[[Request], Awaitable[Response]]:
    def respond(request: Request, form: Mapping[str, str] | None) -> Response:
        with Dispatcher(site.paths, on_wait=lambda _: None) as dispatcher:
            visit = Visit(site, dispatcher, request, form or {})
            try:
                visit.enter()
                _check_allowed(site, changes, form)
                return handler(visit)
            except Exception as error:
                return visit.page("error.html", errors.explain(error))

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(respond, request, await _form_of(request))

    return endpoint


def _check_allowed(site: Site, changes: bool, form: Mapping[str, str] | None) -> None:
    if changes and not site.may_change:
        cause = "These pages were started from an agent's shell, so they change nothing."
        raise Refused("read_only_pages", cause, "Run `omwatch browse` in a terminal of your own.")
    if form is None:
        raise OmwatchError("too_large", "That form holds over 1 MB.", "Go back, and shorten it.")


async def _form_of(request: Request) -> dict[str, str] | None:
    """None if it is too large."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM_BYTES:
            return None
    return dict(parse_qsl(body.decode(errors="replace")))

"""Who is let in. Every request passes here first, and every reply leaves with the headers that confine it."""

from __future__ import annotations

import contextlib
import html
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from omwatch.paths import Paths, read_if_present, write_atomically
from omwatch.system.launcher import runnable

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under `no-referrer` a form would not say its origin
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_NO_TOKEN = runnable("Refused. Open the whole address that `omwatch browse` printed; each run has a new one.")


class Access:
    def __init__(self, application: ASGIApp, address: str, port: int, root: str) -> None:
        self._application, self._host = application, address if port == 80 else f"{address}:{port}"
        self._origin = f"http://{self._host}"
        # A browser sends a cookie to every port of a host, but only under the cookie's path, which no other knows.
        self._cookie, self._root = f"omwatch-{port}", root
        self._token = secrets.token_urlsafe(32)
        self._for_one_visit: str | None = None

    @property
    def url(self) -> str:
        return f"{self._origin}/?token={self._token}"

    def url_for_one_visit(self) -> str:
        """For a browser's command line, which other users of the machine can read."""
        self._for_one_visit = secrets.token_urlsafe(32)
        return f"{self._origin}/?token={self._for_one_visit}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        scope.update(root_path=self._root, path=self._root + scope["path"].removeprefix(self._root))
        await (self._own_reply(Request(scope)) or self._application)(scope, receive, send_confined)

    def _own_reply(self, request: Request) -> Response | None:
        """None lets it through."""
        if request.headers.get("host") != self._host:  # as when a site has pointed its own name here
            return _refusal(f"Refused. These pages are served only as {self._origin}.")
        if request.method == "GET" and self._accepts_token(request.query_params.get("token")):
            return self._exchange_token(request)
        if not _are_same(request.cookies.get(self._cookie), self._token):
            return _refusal(_NO_TOKEN)
        if request.method not in ("GET", "HEAD") and request.headers.get("origin") != self._origin:
            return _refusal("Refused. A change has to come from one of these pages.")
        # To a strict cookie, another port of this machine is the same site.
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return _refusal("Refused. Another site cannot open these pages. Enter the address yourself.")
        return None

    def _accepts_token(self, token: str | None) -> bool:
        if _are_same(token, self._for_one_visit):
            self._for_one_visit = None
            return True
        return _are_same(token, self._token)

    def _exchange_token(self, request: Request) -> Response:
        """The token becomes a cookie, and leaves the address."""
        onward = str(request.url.remove_query_params("token"))
        response: Response = RedirectResponse(onward, 303)
        if request.headers.get("sec-fetch-site", "none") != "none":
            # After a click in another site, such as a web terminal, a redirect would still count as that site's.
            response = HTMLResponse(f'<meta http-equiv="refresh" content="0; url={html.escape(onward)}">')
        response.set_cookie(self._cookie, self._token, path=self._root, httponly=True, samesite="strict")
        return response


def secret_root(paths: Paths) -> str:
    """The path that all pages are under. It is kept, so that a tab which is left open works after a restart."""
    file = paths.log.with_name("browse-root")
    if not re.fullmatch(b"[0-9a-f]{24}", name := read_if_present(file)):
        name = secrets.token_hex(12).encode()
        with contextlib.suppress(OSError):
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(file, name)
    return f"/{name.decode()}"


def _are_same(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(errors="replace"), secret.encode()))


def _refusal(text: str) -> Response:
    return PlainTextResponse(f"{text}\n", 403)

"""What the client can tell during one call: its folder, its session, and whether the user agrees.

Before the protocol of 2026-07-28 a server sends the client a request, and waits. Since then it answers the call
with that request, and the client calls again with the response. `InputNeeded` carries it out of the first call.
"""

from __future__ import annotations

import hashlib
import os
from typing import Any, TypeVar
from urllib.parse import quote, unquote, urlsplit

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from pydantic import ValidationError

from omwatch.errors import Refused
from omwatch.system.text import inert

R = TypeVar("R", types.ListRootsResult, types.ElicitResult)

_FIRST_WITHOUT_REQUESTS = "2026-07-28"
_ROOTS_SECONDS = 5.0
_CONSENT_SECONDS = 60.0
# A form with no field is one that a client may accept by itself.
_FORM = {
    "type": "object",
    "properties": {"confirm": {"type": "boolean", "title": "Yes", "default": False}},
    "required": ["confirm"],
}


class InputNeeded(Exception):
    def __init__(self, result: types.InputRequiredResult) -> None:
        self.result = result


class Caller:
    def __init__(self, context: ServerRequestContext[Any], params: types.CallToolRequestParams) -> None:
        self._context, self._responses = context, params.input_responses or {}
        self._capabilities = context.session.client_capabilities or types.ClientCapabilities()
        self._state = params.request_state
        """Carries the chosen folder between calls, since a client that calls again brings only its latest response."""

    @property
    def thread_id(self) -> str | None:
        """Codex's session."""
        named = dict(self._context.meta or {}).get("threadId")
        return named if isinstance(named, str) else None

    @property
    def can_confirm(self) -> bool:
        """A client that names no mode of elicitation has forms."""
        modes = self._capabilities.elicitation
        return modes is not None and (modes.form is not None or modes.url is None)

    async def folder(self) -> str:
        if self._state:
            return unquote(self._state, errors="surrogateescape")
        listed = None
        if self._capabilities.roots is not None:
            listed = await self._ask("roots", types.ListRootsRequest(), types.ListRootsResult, _ROOTS_SECONDS)
        folder = _choose(
            [path for root in (listed.roots if listed else ()) if (path := _path(str(root.uri)))]
        )
        self._state = quote(folder, errors="surrogateescape")
        return folder

    async def confirms(self, question: str) -> bool:
        """Ask the user to confirm. No answer in time counts as no."""
        form = types.ElicitRequestFormParams(message=inert(question), requested_schema=_FORM)
        # Under this key, a yes holds only for the very words that the user saw.
        key = hashlib.sha256(form.message.encode()).hexdigest()
        said = await self._ask(key, types.ElicitRequest(params=form), types.ElicitResult, _CONSENT_SECONDS)
        return said is not None and said.action == "accept" and (said.content or {}).get("confirm") is True

    async def _ask(
        self, key: str, request: types.ListRootsRequest | types.ElicitRequest, kind: type[R], seconds: float
    ) -> R | None:
        if self._context.protocol_version < _FIRST_WITHOUT_REQUESTS:
            try:
                return await self._context.session.send_request(request, kind, seconds)
            except (MCPError, ValidationError):
                return None
        if key not in self._responses:
            raise InputNeeded(
                types.InputRequiredResult(input_requests={key: request}, request_state=self._state)
            )
        return response if isinstance(response := self._responses[key], kind) else None


def _path(uri: str) -> str | None:
    parts = urlsplit(uri)
    path = unquote(parts.path, errors="surrogateescape")
    is_local = parts.scheme == "file" and parts.netloc in ("", "localhost")
    return os.path.realpath(path) if is_local and os.path.isabs(path) and "\0" not in path else None


def _choose(roots: list[str]) -> str:
    """Choose the root in which the client started the server, or else the first."""
    try:
        here = os.getcwd()
    except FileNotFoundError:
        if roots:
            return roots[0]
        cause = "The folder in which the server was started no longer exists."
        raise Refused("no_project", cause, "Start the agent again in the project's folder.") from None
    around = [root for root in roots if os.path.commonpath([root, here]) == root]
    return max(around, key=len, default=roots[0] if roots else here)

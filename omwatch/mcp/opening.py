"""Answering a client's first two questions before the SDK is loaded.

Codex starts a turn without the tools of any server that has not listed them within a second, and importing the SDK
takes about that long. Since the protocol of 2026-07-28 these two answers depend on nothing and change nothing, so
the SDK can take over at the first other message. A test holds them equal to the SDK's own.
"""

from __future__ import annotations

import json
from typing import Any, BinaryIO

from omwatch import __version__
from omwatch.mcp import tools
from omwatch.render.rule import INSTRUCTIONS

NAME = "omwatch"
PROTOCOL = "2026-07-28"

_META = "io.modelcontextprotocol/"
_RESULTS: dict[str, dict[str, Any]] = {
    "server/discover": {
        "supportedVersions": [PROTOCOL],
        "capabilities": {"tools": {"listChanged": False}},
        "instructions": INSTRUCTIONS,
    },
    "tools/list": {"tools": tools.OFFERED},
}
_IN_EVERY_RESULT = {
    "resultType": "complete",
    "cacheScope": "private",
    "ttlMs": 0,
    "_meta": {f"{_META}serverInfo": {"name": NAME, "version": __version__}},
}


def answer(incoming: BinaryIO, outgoing: BinaryIO) -> bytes | None:
    """Returns the first line that is the SDK's to answer, or None if the client has had its answers and gone.

    With no input at all the line is empty, so that `omwatch mcp </dev/null` shows whether the SDK loads.
    """
    has_answered = False
    while reply := _reply_to(line := incoming.readline()):
        outgoing.write(json.dumps(reply).encode() + b"\n")
        outgoing.flush()
        has_answered = True
    return None if has_answered and not line else line


def _reply_to(line: bytes) -> dict[str, Any] | None:
    try:
        request = json.loads(line)
        meta, result = request["params"]["_meta"], _RESULTS[request["method"]]
        is_plain = (
            request["jsonrpc"] == "2.0"
            and type(request["id"]) in (int, str)
            and meta[f"{_META}protocolVersion"] == PROTOCOL
            and isinstance(meta[f"{_META}clientCapabilities"], dict)
        )
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return {"jsonrpc": "2.0", "id": request["id"], "result": result | _IN_EVERY_RESULT} if is_plain else None

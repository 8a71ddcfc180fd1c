"""Ask Codex itself one question, through its app server."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import threading
from typing import Any

from omwatch import __version__
from omwatch.errors import OmwatchError
from omwatch.sources.jsonl.parse import object_in

_SECONDS = 20


def ask(program: str, method: str) -> dict[str, Any]:
    client = {"clientInfo": {"name": "omwatch", "version": __version__}}
    requests = [
        {"id": 0, "method": "initialize", "params": client},
        {"id": 1, "method": method, "params": {}},
    ]
    with subprocess.Popen(
        [program, "app-server"],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as server:
        assert server.stdin and server.stdout
        deadline = threading.Timer(_SECONDS, server.terminate)
        deadline.start()
        try:
            with contextlib.suppress(OSError, ValueError):
                for request in requests:
                    os.write(server.stdin.fileno(), json.dumps(request).encode() + b"\n")
                    replies = (
                        reply
                        for reply in map(json.loads, server.stdout)
                        if object_in(reply).get("id") == request["id"]
                    )
                    result = object_in(next(replies, None)).get("result")
                if isinstance(result, dict):
                    return result
        finally:
            deadline.cancel()
            server.terminate()
    raise OmwatchError("registration", f"`codex app-server` did not answer `{method}`.", "Upgrade Codex.")

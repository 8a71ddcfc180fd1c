"""The real `lean-ctx`, as the agent uses it."""

import json
import subprocess

from tests.support.home import LEAN_CTX


def agent_calls(home, *calls):
    """Use `ctx_knowledge` through Lean Context's MCP server, which does more than its command line can.

    Returns the text of each result.
    """
    client = {
        "protocolVersion": "2024-11-05",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    env, pipe = home.env | {"__LEAN_CTX_NO_DAEMON": "1"}, subprocess.PIPE
    with subprocess.Popen(
        [LEAN_CTX, "mcp"], cwd=home.project, env=env, stdin=pipe, stdout=pipe, text=True
    ) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(id, method, params):
            send(id=id, method=method, params=params)
            return next(each for each in map(json.loads, server.stdout) if each.get("id") == id)["result"]

        ask(0, "initialize", client)
        send(method="notifications/initialized")
        said = []
        for number, arguments in enumerate(calls, 1):
            call = {"name": "ctx_call", "arguments": {"name": "ctx_knowledge", "arguments": arguments}}
            said.append(ask(number, "tools/call", call)["content"][0]["text"])
        return said

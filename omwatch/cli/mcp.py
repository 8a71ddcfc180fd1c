"""`omwatch mcp`."""

from __future__ import annotations

import contextlib
import os
import signal
import sys

from omwatch.cli import extras
from omwatch.cli.frame import command
from omwatch.cli.screen import warn
from omwatch.errors import OmwatchError

_SDK = "mcp>=2.4.1,<3"
_MODULES = ("mcp", "mcp_types")  # the SDK's first version has only the one


@command("omwatch mcp", "OMWATCH_STORE=~/notes omwatch mcp")
def mcp() -> None:
    """Serve the memory tools to an agent over MCP, on stdin and stdout.

    The agent starts this. `install --with AGENT` registers it.
    """
    from omwatch.mcp import opening

    extras.require("mcp", "The MCP server", _MODULES, [_SDK])
    if os.isatty(0):
        warn("Waiting for an MCP client on stdin. Ctrl-C ends it.")
    # Python's own handler would wait for the thread that reads stdin, and so for the client's next line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with contextlib.suppress(BrokenPipeError):
        if (line := opening.answer(sys.stdin.buffer, sys.stdout.buffer)) is not None:
            _serve(line)


def _serve(first_line: bytes) -> None:
    from omwatch.install import bridge, locations, package
    from omwatch.mcp import server
    from omwatch.mcp.claude import ClaudeSession
    from omwatch.mcp.memory import ToolRunner

    claude = ClaudeSession()
    paths = locations.adopt()

    def may_read_sessions() -> bool:
        return bridge.warning(paths) is None and not package.leaves_if_abandoned(paths)

    if package.leaves_if_abandoned(paths):
        raise OmwatchError("removed", "omwatch has been removed from Pi, and is taking out what was left.")
    server.serve(ToolRunner(paths, may_read_sessions), claude, first_line)

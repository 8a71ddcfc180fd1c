"""The guard's tools. The checks read whole trees, so they run as commands and not in the daemon."""

from __future__ import annotations

from omwatch.model.tool import Tool


def _tool(name: str, title: str, *arguments: str) -> Tool:
    description = f"{title}. It only reads, and runs none of the project's code."
    return Tool(name=name, title=title, description=description, part="guard", command=("guard", *arguments))


TOOLS = (
    _tool(
        "guard_check",
        "Check the project's plan, versions, files, import boundaries, owners and secrets",
        "check",
    ),
    _tool("guard_brief", "Sum up today's checks, new memories and trouble", "brief"),
    _tool("guard_next", "Get the most pressing failed check or unticked plan item", "next"),
    _tool(
        "guard_integrity", "Check that omwatch's archive and notes are intact", "check", "--only", "integrity"
    ),
)

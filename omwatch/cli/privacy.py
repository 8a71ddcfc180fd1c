"""`omwatch privacy`."""

from __future__ import annotations

import click

from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option, store_option
from omwatch.cli.screen import warn


@command("omwatch privacy 2cddcb613804 secret")
@click.argument("id")
@click.argument("level", metavar="public|project|sensitive|secret")
@project_option
@store_option
def privacy(id: str, level: str, project: str, store: str | None) -> Result:
    """Say who may see a memory, a note, or a passage and its exchange.

    \b
    public     any project
    project    its own project (the default; a global note's is public)
    sensitive  never Lean Context; the agent only once you confirm in Pi
    secret     never Lean Context, never the agent
    """
    reply = perform("privacy", id=id, level=level, project=project, store=store)
    if warning := reply.get("warning"):
        warn(warning)
    for error in reply["errors"]:
        warn(f"Lean Context has not caught up with this yet. {error}")
    return Result(
        reply,
        [f"{reply['id']} is now {reply['privacy']}.", *reply["out_of_reach"]],
        ok=not reply["errors"],
    )

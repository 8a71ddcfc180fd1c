"""`omwatch recall`."""

from __future__ import annotations

import sys
from typing import Any

import click

from omwatch.cli import asking
from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option, scope_option, store_option, wants_json
from omwatch.errors import Refused
from omwatch.model.audience import Audience


@command(
    "omwatch recall 2cddcb613804",
    "omwatch recall 2cdd --project ~/code/shop",
    "omwatch recall 2cdd --raw | jq .",
)
@click.argument("id")
@click.option(
    "--raw", is_flag=True, help="Print the stored lines of the session file, whole and with secrets unmasked."
)
@click.option("--full", is_flag=True, help="For a passage: all of its exchange, with the tool calls.")
@scope_option
@project_option
@store_option
def recall(id: str, raw: bool, **fields: Any) -> Result | None:
    """Show a memory or a note with its evidence, or a passage in its exchange. The start of ID is enough."""
    if not raw:
        reply = perform("recall", id=id, **fields)
        return Result(reply, [reply["text"]])
    if not asking.audience().is_owner:
        cause = "Exact evidence is not masked, and in an agent's shell the model would read it."
        raise Refused("raw_in_pi", cause, "Leave out --raw, or run the command in a terminal of your own.")
    with asking.dispatcher() as dispatcher:
        reply = dispatcher.perform("recall", Audience.owner_at_terminal(), id=id, **fields)
    if wants_json() or sys.stdout.isatty():  # a terminal gets control codes spelt out, a pipe the exact bytes
        return Result(reply, reply["lines"])
    for line in reply["lines"]:
        sys.stdout.buffer.write(line.encode(errors="surrogateescape") + b"\n")
    sys.stdout.flush()
    return None

"""`omwatch recall`."""

from __future__ import annotations

import sys

import click

from omwatch.cli import backend
from omwatch.cli.frame import Result, command, project_option, scope_option, store_option, wants_json
from omwatch.errors import Refused
from omwatch.paths import Paths


@command(
    "omwatch recall 2cddcb613804",
    "omwatch recall 2cdd --project ~/code/shop",
    "omwatch recall 2cdd --raw | jq .",
)
@click.argument("id")
@click.option("--raw", is_flag=True, help="Print the stored ledger lines, whole and with secrets unmasked.")
@scope_option
@project_option
@store_option
def recall(id: str, raw: bool, **fields: str | None) -> Result | None:
    """Show a memory or a note, and its evidence. The first few digits of ID are enough."""
    if not raw:
        reply = backend.read("recall", id=id, **fields)
        return Result(reply, [reply["text"]])
    if backend.in_pi():
        cause = "Exact evidence is not masked, and in Pi's shell the model would read it."
        raise Refused("raw_in_pi", cause, "Leave out --raw, or run the command in a terminal of your own.")
    reply = backend.read_here(Paths.from_environment(), "recall", id=id, **fields, raw=True)
    if wants_json() or sys.stdout.isatty():  # a terminal gets control codes spelt out, a pipe the exact bytes
        return Result(reply, reply["lines"])
    for line in reply["lines"]:
        sys.stdout.buffer.write(line.encode(errors="surrogateescape") + b"\n")
    sys.stdout.flush()
    return None

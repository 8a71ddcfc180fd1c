"""`omwatch rule` and `context`."""

from __future__ import annotations

import click

from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option, store_option
from omwatch.hook import PROMPT_CHARACTERS
from omwatch.render.rule import RULE


@command("omwatch rule >> AGENTS.md")
def rule() -> Result:
    """Print the instruction that teaches an agent to use its memory."""
    return Result({"rule": RULE}, [RULE])


@command("omwatch context", "omwatch context --start", 'omwatch context --prompt "round the cart total"')
@click.option(
    "--start", is_flag=True, help="Print what opens a new session: the core notes and the briefing."
)
@click.option("--prompt", metavar="TEXT", help="Print the related history that this first prompt would get.")
@project_option
@store_option
def context(start: bool, prompt: str | None, project: str, store: str | None) -> Result:
    """Print what an agent gets unasked, and record nothing. With no option, that is the core notes."""
    fields = {
        "start": start,
        "prompt": prompt and prompt[:PROMPT_CHARACTERS],
        "core_in_text": "always" if start else "never",
    }
    reply = perform("context", project=project, store=store, **fields)
    if not start and prompt is None:
        return Result({"block": reply["block"]}, [reply["block"]] if reply["block"] else [])
    return Result(
        {key: reply[key] for key in ("text", "sessions", "hits")}, [reply["text"]] if reply["text"] else []
    )

"""`omwatch rule` and `context`."""

from __future__ import annotations

from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option, store_option
from omwatch.render.rule import RULE


@command("omwatch rule >> AGENTS.md")
def rule() -> Result:
    """Print the instruction that teaches an agent to use its memory."""
    return Result({"rule": RULE}, [RULE])


@command("omwatch context", "omwatch context --project ~/code/shop")
@project_option
@store_option
def context(project: str, store: str | None) -> Result:
    """Print the core notes exactly as the system prompt gets them."""
    block = perform("context", project=project, store=store)["block"]
    return Result({"block": block}, [block] if block else [])

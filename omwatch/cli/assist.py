"""`omwatch rule`."""

from __future__ import annotations

from omwatch.assist.rule import RULE
from omwatch.cli.frame import Result, command


@command("omwatch rule >> AGENTS.md")
def rule() -> Result:
    """Print the instruction that teaches an agent to use its memory."""
    return Result({"rule": RULE}, [RULE])

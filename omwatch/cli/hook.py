"""`omwatch hook`."""

from __future__ import annotations

import click

from omwatch.hook import DEADLINE_SECONDS, answer


@click.command(epilog="\b\nExamples:\n  omwatch hook claude < event.json\n  omwatch hook codex < event.json")
@click.argument("agent", type=click.Choice(["claude", "codex", "pi"]))
@click.option(
    "--deadline",
    type=click.FloatRange(0.1, 60),
    default=DEADLINE_SECONDS,
    show_default=True,
    help="Give up after so many seconds.",
)
@click.option("--json", "as_json", is_flag=True, help="Changes nothing: the answer is always JSON.")
def hook(agent: str, deadline: float, as_json: bool) -> None:
    """Answer an agent's hook event, from stdin to stdout. `install` sets this up. It always exits 0."""
    answer(agent, deadline)

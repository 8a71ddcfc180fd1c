"""`omwatch demo`."""

from __future__ import annotations

import contextlib
import dataclasses
import signal
import textwrap

import click

from omwatch.cli import screen
from omwatch.cli.frame import Result, command, wants_json
from omwatch.cli.screen import Styled


@command("omwatch demo", "omwatch demo --browse")
@click.option("--browse", is_flag=True, help="Open the web pages on a made-up history instead, until Ctrl-C.")
@click.option("--no-open", is_flag=True, help="With --browse, only print their address.")
def demo(browse: bool, no_open: bool) -> Result | None:
    """Watch omwatch work in a scratch folder. Needs neither Pi nor Lean Context, and leaves nothing behind."""
    if browse:
        _browse(no_open)
        return None
    from omwatch.install.demo import tour

    steps = []
    with contextlib.closing(tour()) as running:
        for step in running:
            steps.append(dataclasses.asdict(step))
            if not wants_json():
                screen.show([Styled(step.title, bold=True), "\n", textwrap.indent(step.output, "  "), "\n"])
    return Result({"steps": steps})


def _browse(no_open: bool) -> None:
    from omwatch.cli import browse
    from omwatch.install import demo

    def announce(url: str) -> None:
        browse.print_address(url)
        screen.warn("This history is made up, and is deleted at Ctrl-C.")
        if not no_open:
            browse.open_browser(url)

    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    browse.require_extra()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, interrupt)
    with contextlib.suppress(KeyboardInterrupt):
        demo.browse(announce, lambda: bool(received))

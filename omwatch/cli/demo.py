"""`omwatch demo`."""

from __future__ import annotations

import contextlib
import dataclasses
import textwrap

from omwatch.cli import screen
from omwatch.cli.frame import Result, command, wants_json
from omwatch.cli.screen import Styled


@command("omwatch demo")
def demo() -> Result:
    """Watch omwatch work in a scratch folder. Needs neither Pi nor Lean Context, and leaves nothing behind."""
    from omwatch.service.demo import tour

    steps = []
    with contextlib.closing(tour()) as running:
        for step in running:
            steps.append(dataclasses.asdict(step))
            if not wants_json():
                screen.show([Styled(step.title, bold=True), "\n", textwrap.indent(step.output, "  "), "\n"])
    return Result({"steps": steps})

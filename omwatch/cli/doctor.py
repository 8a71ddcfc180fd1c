"""`omwatch doctor` and `demo`."""

from __future__ import annotations

import contextlib
import dataclasses
import textwrap
from pathlib import Path

import click

from omwatch.cli import screen
from omwatch.cli.frame import Result, command, project_option, wants_json
from omwatch.cli.screen import Line, Styled
from omwatch.paths import Paths

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@command("omwatch doctor", "omwatch doctor --deep")
@click.option(
    "--deep", is_flag=True, help="Also read the whole archive, checking its integrity and its hashes."
)
@project_option
def doctor(deep: bool, project: str) -> Result:
    """Check the installation. Exits 1 if a check fails; warnings do not count."""
    from omwatch.service.doctor import examine

    findings = dict(examine(Paths.from_environment(), Path(project), deep))
    lines: list[Line] = []
    for name, found in findings.items():
        label = Styled(f"{found.result:<5} {name}", _COLOURS[found.result])
        lines += screen.row(label, f"{found.detail} {found.fix}".strip(), 28)
    healthy = all(found.result != "fail" for found in findings.values())
    checks = [{"name": name, **dataclasses.asdict(found)} for name, found in findings.items()]
    return Result({"healthy": healthy, "checks": checks}, lines, ok=healthy)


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

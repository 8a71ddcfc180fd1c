"""`omwatch doctor`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import click

from omwatch.cli import asking, screen
from omwatch.cli.frame import Result, command, project_option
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
    from omwatch.install.doctor import describe_installation, examine

    paths = Paths.from_environment()
    findings = dict(examine(paths, Path(project), asking.audience(), deep))
    lines: list[Line] = []
    for name, found in findings.items():
        label = Styled(f"{found.result:<5} {name}", _COLOURS[found.result])
        lines += screen.row(label, f"{found.detail} {found.fix}".strip(), 28)
    healthy = all(found.result != "fail" for found in findings.values())
    checks = [{"name": name, **dataclasses.asdict(found)} for name, found in findings.items()]
    data = {"healthy": healthy, "checks": checks, "installation": describe_installation(paths)}
    return Result(data, lines, ok=healthy)

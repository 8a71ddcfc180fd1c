"""`omwatch guard ...`. These work whether or not the guard is installed in Pi, and with no daemon."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from omwatch.cli import asking
from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option, store_option
from omwatch.cli.screen import Line, Styled
from omwatch.errors import Refused, nearest
from omwatch.paths import Paths, absolute, shorten
from omwatch.repositories.project import Project
from omwatch.system import clock, last_config
from omwatch.system.text import count

if TYPE_CHECKING:
    from omwatch.guard.checks.results import Check, Violation

_COMMON_FIELDS = ("at", "event", "session", "project_id")
_COLOURS = {
    **dict.fromkeys(("allow", "pass", "healthy"), "green"),
    **dict.fromkeys(("ask", "degraded"), "yellow"),
    **dict.fromkeys(("block", "fail", "critical"), "red"),
}


@click.group(epilog='\b\nExamples:\n  omwatch guard test "rm -rf build"\n  omwatch guard check')
def guard() -> None:
    """Judge shell commands, check the project, and see what the agent did."""


@command('omwatch guard test "rm -rf build"', "omwatch guard test - < script.sh", group=guard)
@click.argument("shell_command", metavar="COMMAND")
@click.option(
    "--cwd", metavar="DIR", help="Where it would run. Default: the project folder given, or the current one."
)
@click.option("--or-cwd", metavar="DIR", multiple=True, help="Where else it might run. May be repeated.")
@click.option("--session", metavar="ID", help="Log the verdict under this session. Pi's extension uses this.")
@click.option(
    "--session-file", metavar="FILE", help="That session's file, which shows whether it is excluded."
)
@project_option
def test(
    shell_command: str,
    cwd: str | None,
    or_cwd: tuple[str, ...],
    session: str | None,
    session_file: str | None,
    project: str,
) -> Result:
    """Explain the gate's verdict on COMMAND, without running it. `-` reads it from standard input."""
    text = sys.stdin.buffer.read().decode(errors="replace") if shell_command == "-" else shell_command
    reply = perform(
        "judge",
        command=text,
        project=project,
        cwd=cwd and absolute(cwd),
        other_cwds=tuple(absolute(folder) for folder in or_cwd),
        session_id=session,
        session_file=session_file and absolute(session_file),
    )
    return Result(
        reply, [[Styled(reply["decision"], _COLOURS[reply["decision"]], bold=True), f": {reply['reason']}"]]
    )


def _run_checks(project: str, store: str | None, only: str | None = None) -> tuple[Path, list[Check]]:
    from omwatch.guard import checks, own_data

    paths, root = Paths.from_environment(), Project.containing(project).root
    if not root.is_dir():
        raise Refused("no_such_folder", f"{root} does not exist.", "Name a project that does.")
    found = [] if only == own_data.NAME else checks.run(root)
    if only in (None, own_data.NAME):
        notes = Path(store) if store else paths.store(last_config.load(paths).store)
        found.append(own_data.check(paths, notes, asking.audience()))
    if only not in (None, *(check.name for check in found)):
        raise Refused(
            "bad_check",
            f"There is no check {only!r}.",
            nearest(str(only), [*(check.name for check in found), own_data.NAME]),
        )
    return root, [check for check in found if only in (None, check.name)]


def _place(finding: Violation) -> str:
    where = ":".join(str(part) for part in (finding.file and shorten(finding.file), finding.line) if part)
    return f"{where}: {finding.message}" if where else finding.message


def _check_lines(found: Sequence[Check]) -> Iterator[Line]:
    for check in found:
        mark = "n/a" if check.result == "not-applicable" else check.result
        yield [Styled(f"{mark:<5}", _COLOURS.get(check.result)), f"{check.name}: {check.summary}"]
        yield from (f"       {_place(finding)}" for finding in check.findings)


@command("omwatch guard check", "omwatch guard check --only integrity", group=guard)
@click.option("--only", metavar="NAME", help="Run just this check.")
@project_option
@store_option
def check(only: str | None, project: str, store: str | None) -> Result:
    """Run the project checks. None runs the project's code. Exits 1 unless healthy."""
    from omwatch.guard.checks import roll_up

    _, found = _run_checks(project, store, only)
    status = roll_up(found)
    data = {"status": status, "checks": [dataclasses.asdict(check) for check in found]}
    return Result(
        data, [*_check_lines(found), [Styled(status, _COLOURS[status], bold=True)]], ok=status == "healthy"
    )


@command("omwatch guard next", group=guard, name="next")
@project_option
@store_option
def next_item(project: str, store: str | None) -> Result:
    """Give the most pressing failed check, or else the first unticked item of the plan."""
    from omwatch.guard.checks import next_step

    step = next_step(*_run_checks(project, store))
    nothing = "There is nothing next: no check fails, and the plan has no unticked item."
    return Result({"next": step and dataclasses.asdict(step)}, [_place(step) if step else nothing])


@command("omwatch guard brief", group=guard)
@project_option
@store_option
def brief(project: str, store: str | None) -> Result:
    """Sum up the day: the checks, new memories, and trouble."""
    from omwatch.guard.checks import roll_up

    root, found = _run_checks(project, store)
    day = perform("brief", project=project, store=store)
    failed = [check for check in found if check.result == "fail"]
    trouble = ", ".join(f"{name.replace('_', ' ')} {times}x" for name, times in day["trouble"].items())
    lines: list[Line] = [
        f"{shorten(root)}, {day['date']}",
        f"Checks: {roll_up(found)}",
        *_check_lines(failed),
    ]
    lines += [f"New memories: {day['new_memories']}", *(f"  {memory}" for memory in day["memories"])]
    lines.append(f"Trouble: {trouble or 'none recorded'}; {count(day['hints'], 'hint')} given")
    return Result(
        {**day, "status": roll_up(found), "checks": [dataclasses.asdict(check) for check in found]}, lines
    )


@command("omwatch guard audit", "omwatch guard audit --event verdict -n 200 --json", group=guard)
@click.option(
    "-n", "--lines", type=click.IntRange(1), default=50, show_default=True, help="How many events to show."
)
@click.option("--event", type=click.Choice(["tool_call", "verdict", "signal", "hint"]), help="Only these.")
def audit(lines: int, event: str | None) -> Result:
    """Show the masked log of tool calls, verdicts, signals and hints."""
    reply = perform("audit", event=event, limit=lines)
    shown = [
        f"{clock.local(event['at'])}  {event['event']:<9}  "
        + "  ".join(
            " ".join(str(value).split()) for name, value in event.items() if name not in _COMMON_FIELDS
        )
        for event in reply["events"]
    ]
    return Result(reply, shown or ["Nothing has been logged."])

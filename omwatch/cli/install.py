"""`omwatch install`."""

from __future__ import annotations

from pathlib import Path

import click

from omwatch.cli import asking, first_read
from omwatch.cli.frame import Result, command, project_option, wants_json
from omwatch.cli.screen import show
from omwatch.errors import nearest
from omwatch.paths import Paths, absolute, shorten
from omwatch.repositories.project import Project
from omwatch.system import launcher
from omwatch.system.manifest import PARTS


def _parts(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> set[str]:
    named = set(",".join(values).lower().replace(",", " ").split())
    for unknown in sorted(named - set(PARTS)):
        raise click.BadParameter(f"There is no part {unknown!r}. {nearest(unknown, PARTS)}")
    return named


@command(
    "omwatch install",
    "omwatch install --with claude,codex,semantic",
    "omwatch install --no-service --without tools",
)
@click.option(
    "--with", "add", multiple=True, metavar="PARTS", callback=_parts, help=f"Add parts: {', '.join(PARTS)}."
)
@click.option(
    "--without",
    "remove",
    multiple=True,
    metavar="PARTS",
    callback=_parts,
    help="Take parts out. Others stay as they were.",
)
@click.option(
    "--model",
    metavar="DIR",
    type=click.Path(),
    help="Search by meaning with the ONNX sentence model in this folder.",
)
@click.option(
    "--agents-md", is_flag=True, help="Keep the memory rule in the AGENTS.md or CLAUDE.md that Pi loads."
)
@click.option(
    "--no-service", is_flag=True, help="Do without a service, removing any; Pi starts the daemon on demand."
)
@click.option("--service", is_flag=True, help="Set up a service. Only the Pi package needs to be told.")
@click.option("--force", is_flag=True, help="Install despite the old bridge, or files in the way.")
@click.option("--allow-search", is_flag=True, help="Let Claude Code call memory_search without asking you.")
@click.option(
    "-y", "--yes", is_flag=True, help="Ask nothing: offer no parts, and read a bridge user's sessions."
)
@click.option("-v", "--verbose", is_flag=True, help="List each file that is written.")
@project_option
def install(
    add: set[str],
    remove: set[str],
    model: str | None,
    agents_md: bool,
    no_service: bool,
    service: bool,
    force: bool,
    allow_search: bool,
    yes: bool,
    verbose: bool,
    project: str,
) -> Result:
    """Put the extension in Pi and keep the daemon running. Run it again after an upgrade."""
    from omwatch.install import bridge, installer, offers

    add = add | {"semantic"} if model else add
    if both := sorted(add & remove):
        raise click.UsageError(f"{both[0]} is named by both --with and --without.")
    paths = Paths.from_environment()
    # A bridge user is asked about the first read instead, and gets the offers next time.
    is_attended = first_read.has_terminal() and asking.audience().is_owner
    may_ask = is_attended and not (yes or wants_json() or bridge.warning(paths))
    offered = offers.open_to(paths, add | remove) if may_ask else {}
    add |= {part for part, text in offered.items() if first_read.agrees(f"{text}\nTurn on `{part}`?")}
    if may_ask and "claude" in add and not allow_search:
        allow_search = first_read.agrees("Let Claude Code search this memory without asking you each time?")
    choices = installer.Choices(
        add,
        remove,
        Path(absolute(model)) if model else None,
        agents_md,
        False if no_service else service or None,
        force,
        offered,
        allow_search,
    )
    files: list[str] = []
    notices: list[str] = []

    def wrote(file: Path) -> None:
        files.append(str(file))
        if verbose and not wants_json():
            show(f"Wrote {shorten(file)}")

    listener = installer.Listener(lambda: first_read.announce(paths, ask=not yes), wrote, notices.append)
    try:
        done = installer.install(paths, Project.containing(project).root, choices, listener)
    finally:
        for notice in () if wants_json() else notices:
            show(notice)
    if done.pid is None:
        daemon = launcher.runnable(
            "Pi starts the daemon when it needs it. `omwatch start` reads your sessions now."
        )
    elif done.service:
        daemon = f"The daemon is running under {done.service} (pid {done.pid})."
    else:
        daemon = f"The daemon runs detached (pid {done.pid}), under no service manager."
    lines = [
        f"Installed omwatch{' with ' * bool(done.parts)}{', '.join(done.parts)}.",
        daemon,
        launcher.runnable("Run /reload in any Pi that is open. `omwatch status` shows how it is going."),
    ]
    data = {"files": files, "parts": done.parts, "service": done.service, "pid": done.pid, "notices": notices}
    return Result(data, lines)

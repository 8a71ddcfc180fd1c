"""`omwatch install` and `uninstall`."""

from __future__ import annotations

from pathlib import Path

import click

from omwatch.cli import first_read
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
@click.option("-y", "--yes", is_flag=True, help="Do not ask before reading a bridge user's sessions.")
@project_option
def install(
    add: set[str],
    remove: set[str],
    model: str | None,
    agents_md: bool,
    no_service: bool,
    service: bool,
    force: bool,
    yes: bool,
    project: str,
) -> Result:
    """Put the extension in Pi and keep the daemon running. Run it again after an upgrade."""
    from omwatch.install import installer

    add = add | {"semantic"} if model else add
    if both := sorted(add & remove):
        raise click.UsageError(f"{both[0]} is named by both --with and --without.")
    choices = installer.Choices(
        add,
        remove,
        Path(absolute(model)) if model else None,
        agents_md,
        False if no_service else service or None,
        force,
    )
    paths = Paths.from_environment()
    files: list[str] = []
    notices: list[str] = []

    def wrote(file: Path) -> None:
        files.append(str(file))
        if not wants_json():
            show(f"Wrote {shorten(file)}")

    listener = installer.Listener(lambda: first_read.announce(paths, ask=not yes), wrote, notices.append)
    try:
        done = installer.install(paths, Project.containing(project).root, choices, listener)
    finally:
        # After the files, which are so many that they would bury a warning.
        for notice in () if wants_json() else notices:
            show(notice)
    if done.pid is None:
        daemon = launcher.runnable(
            "No daemon was started. Pi starts one when it needs it, as does `omwatch start`."
        )
    elif done.service:
        daemon = f"The daemon is running under {done.service} (pid {done.pid})."
    else:
        daemon = f"The daemon runs detached (pid {done.pid}), under no service manager."
    lines = [
        f"Parts: {', '.join(['sync', *done.parts])}.",
        daemon,
        launcher.runnable("Run /reload in any Pi that is open. `omwatch status` shows how it is going."),
    ]
    data = {"files": files, "parts": done.parts, "service": done.service, "pid": done.pid, "notices": notices}
    return Result(data, lines)


@command("omwatch uninstall")
def uninstall() -> Result:
    """Stop the daemon and remove the extension and the service. All data is kept."""
    from omwatch.install import installer

    paths = Paths.from_environment()
    notices: list[str] = []
    removed = installer.uninstall(paths, notices.append)
    lines = notices + [
        f"Removed {'the rule from ' if file.suffix.lower() == '.md' else ''}{shorten(file)}"
        for file in removed
    ] or ["Nothing was installed."]
    lines.append(f"All data is kept: the archive is in {shorten(paths.state)}.")
    if launcher.private_folder():
        lines.append("Pi sets it up again at its next start, unless you `pi remove` the package too.")
    return Result({"removed": [str(file) for file in removed], "notices": notices}, lines)

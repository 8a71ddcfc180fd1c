"""`omwatch install` and `uninstall`."""

from __future__ import annotations

from pathlib import Path

import click

from omwatch.cli.frame import Result, command, project_option, wants_json
from omwatch.cli.screen import show
from omwatch.errors import nearest
from omwatch.manifest import PARTS
from omwatch.paths import Paths, absolute, shorten
from omwatch.project import Project


def _parts(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> set[str]:
    named = set(",".join(values).lower().replace(",", " ").split())
    for unknown in sorted(named - set(PARTS)):
        raise click.BadParameter(f"There is no part {unknown!r}. {nearest(unknown, PARTS)}")
    return named


@command("omwatch install", "omwatch install --with semantic", "omwatch install --no-service --without tools")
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
    help="Take the semantic model from this folder, not the network.",
)
@click.option("--agents-md", is_flag=True, help="Keep the memory rule in Pi's AGENTS.md.")
@click.option(
    "--no-service", is_flag=True, help="Install no service and start no daemon; Pi starts it on demand."
)
@click.option("--force", is_flag=True, help="Install even though the old bridge is installed.")
@project_option
def install(
    add: set[str],
    remove: set[str],
    model: str | None,
    agents_md: bool,
    no_service: bool,
    force: bool,
    project: str,
) -> Result:
    """Put the extension in Pi and keep the daemon running. Run it again after an upgrade."""
    from omwatch.service import install as installer

    add = add | {"semantic"} if model else add
    if both := sorted(add & remove):
        raise click.UsageError(f"{both[0]} is named by both --with and --without.")
    choices = installer.Choices(
        add, remove, Path(absolute(model)) if model else None, agents_md, not no_service, force
    )
    files: list[str] = []

    def on_write(file: Path) -> None:
        files.append(str(file))
        if not wants_json():  # as they happen, so that the list is true even if a later step fails
            show(f"Wrote {shorten(file)}")

    done = installer.install(Paths.from_environment(), Project.containing(project).root, choices, on_write)
    if done.pid is None:
        daemon = "No daemon was started. Pi starts one when it needs it, as does `omwatch start`."
    elif done.service:
        daemon = f"The daemon is running under {done.service} (pid {done.pid})."
    else:
        daemon = f"There is no service manager here, so the daemon runs detached (pid {done.pid})."
    lines = [
        f"Parts: {', '.join(['sync', *done.parts])}.",
        daemon,
        "Run /reload in any Pi that is open. `omwatch status` shows how it is going.",
    ]
    return Result({"files": files, "parts": done.parts, "service": done.service, "pid": done.pid}, lines)


@command("omwatch uninstall")
def uninstall() -> Result:
    """Stop the daemon and remove the extension and the service. All data is kept."""
    from omwatch.service import install as installer

    paths = Paths.from_environment()
    removed = installer.uninstall(paths)
    lines = [
        f"Removed {'the rule from ' if file.suffix == '.md' else ''}{shorten(file)}" for file in removed
    ] or ["Nothing was installed."]
    lines.append(f"All data is kept: the archive is in {shorten(paths.state)}.")
    return Result({"removed": [str(file) for file in removed]}, lines)

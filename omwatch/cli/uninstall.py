"""`omwatch uninstall`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from omwatch.cli import asking
from omwatch.cli.frame import Result, command
from omwatch.cli.screen import warn
from omwatch.errors import OmwatchError, Refused
from omwatch.install import purge
from omwatch.paths import Paths, shorten
from omwatch.system import launcher, lock


@command("omwatch uninstall", "omwatch uninstall --purge")
@click.option(
    "--purge", "purges", is_flag=True, help="Also delete the archive, the notes, the config and the logs."
)
@click.option("-y", "--yes", is_flag=True, help="With --purge, do not ask first.")
def uninstall(purges: bool, yes: bool) -> Result:
    """Stop the daemon, and remove omwatch from Pi and the other agents. Data is kept unless you purge it."""
    from omwatch.install import installer

    paths, notices = Paths.from_environment(), list[str]()
    kept_notes = purge.notes_elsewhere(paths) if purges else None
    if purges:
        _confirm(paths, yes)
    removed = installer.uninstall(paths, notices.append)
    lines = [*notices, *_removals(paths, removed)] or ["Nothing was installed."]
    purged: list[Path] = []
    if purges:
        with lock.hold(paths, "command", asking.announce_wait):
            purge.delete(purged := purge.targets(paths))
        lines.append(
            "Deleted omwatch's data. Session files, backups and facts in Lean Context are as they were."
        )
        if kept_notes:
            lines.append(f"The notes in {shorten(kept_notes)} are kept, since you chose that folder.")
    else:
        lines.append(f"All data is kept: the archive is in {shorten(paths.state)}.")
    if launcher.private_folder():
        lines.append("Pi sets it up again at its next start, unless you `pi remove` the package too.")
    return Result(
        {"removed": list(map(str, removed)), "purged": list(map(str, purged)), "notices": notices}, lines
    )


def _confirm(paths: Paths, yes: bool) -> None:
    if not asking.audience().is_owner:
        raise Refused(
            "not_owner", "An agent may not delete omwatch's data.", "Run this in a terminal of your own."
        )
    if not yes and (going := purge.targets(paths)):
        warn("\n  ".join(["This deletes, for good:", *map(shorten, going)]))
        warn("That includes conversations whose session files are gone, and the record of what you forgot.")
        if not asking.confirmed("Delete all of it?", "nothing was removed"):
            raise OmwatchError("declined", "Nothing was removed.")


def _removals(paths: Paths, removed: list[Path]) -> Iterator[str]:
    """An extension's many files are named by their folder."""
    folders = (
        file.parent
        if file.parent.name == paths.extension.name and file.parent.parent.name == "extensions"
        else file
        for file in removed
    )
    for file in dict.fromkeys(folders):
        yield f"Removed {'the rule from ' if file.suffix.lower() == '.md' else ''}{shorten(file)}"

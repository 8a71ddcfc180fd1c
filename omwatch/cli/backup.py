"""`omwatch backup`."""

from __future__ import annotations

from pathlib import Path

import click

from omwatch.cli.frame import Result, command, store_option
from omwatch.paths import Paths, absolute, shorten


@command("omwatch backup ~/backups/omwatch")
@click.argument("folder", type=click.Path())
@store_option
def backup(folder: str, store: str | None) -> Result:
    """Copy the archive, the tombstones and the notes to FOLDER. The daemon can keep running."""
    from omwatch.service.backup import back_up

    files = back_up(Paths.from_environment(), Path(absolute(folder)), Path(store) if store else None)
    return Result({"files": [str(file) for file in files]}, [f"Wrote {shorten(file)}" for file in files])

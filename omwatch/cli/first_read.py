"""What a command says, and asks, before it has sessions read for the first time."""

from __future__ import annotations

import os
import sys

import click

from omwatch.cli.screen import warn
from omwatch.errors import OmwatchError
from omwatch.paths import Paths


def announce(paths: Paths, ask: bool = True) -> bool:
    """Returns whether there was anything to say. Only a terminal is asked, so that scripts go on."""
    from omwatch.install import bridge

    if (warning := bridge.warning(paths)) is None:
        return False
    warn(warning)
    if ask and has_terminal() and not agrees("Read all sessions now?"):
        raise OmwatchError(
            "declined", "Nothing was read or changed.", "Run this again when `exclude` is ready."
        )
    return True


def has_terminal() -> bool:
    return os.isatty(0) and os.isatty(2)


def agrees(question: str) -> bool:
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")

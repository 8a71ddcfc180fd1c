"""The options that narrow a search or a list of sessions."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import click

from omwatch.agents import AGENTS
from omwatch.paths import absolute

_DATES = "YYYY-MM-DD, YYYY-MM, today, yesterday, a weekday, or an age such as 7d"


def _file(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    """A file that does not exist may have been deleted, so it stays relative and is matched by its path's end."""
    is_here = value and (value.startswith(("./", "../", "~")) or os.path.lexists(value))
    return absolute(value) if value and is_here else value


def session_name(typed: str) -> str:
    """An id as it is, and a file by its whole path."""
    return absolute(typed) if "/" in typed or typed.endswith((".jsonl", ".gz", ".zst")) else typed


_OPTIONS = (
    click.option("--since", metavar="DATE", help=f"From this day on: {_DATES}."),
    click.option("--until", metavar="DATE", help="Up to and including this day."),
    click.option(
        "--agent",
        "by",
        type=click.Choice(list(AGENTS), case_sensitive=False),
        help="Only this agent's sessions.",
    ),
    click.option(
        "--file",
        metavar="PATH",
        callback=_file,
        help="Only sessions that read or wrote this file, or in this folder.",
    ),
)


def filter_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function

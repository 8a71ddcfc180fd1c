"""Printing for people. All text is made inert on its way out; styles are added only afterwards."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import click

from omwatch.system.text import inert


class Styled(NamedTuple):
    text: str
    colour: str | None = None
    bold: bool = False
    dim: bool = False


Line = str | list[str | Styled]


def show(line: Line) -> None:
    colourful = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    click.echo("".join(_paint(part, colourful) for part in ([line] if isinstance(line, str) else line)))


def _paint(part: str | Styled, colourful: bool) -> str:
    if isinstance(part, str):
        return inert(part)
    if not colourful:
        return inert(part.text)
    return click.style(inert(part.text), fg=part.colour, bold=part.bold or None, dim=part.dim or None)


def warn(message: str) -> None:
    click.echo(f"omwatch: {inert(message)}", err=True)


def width() -> int:
    """Where to wrap. Output for a pipe is left whole, so that it can be searched."""
    if (columns := os.environ.get("COLUMNS", "")).isdecimal() and int(columns):
        return int(columns)
    return (os.get_terminal_size(sys.stdout.fileno()).columns if sys.stdout.isatty() else 0) or 10**6


def wrap(value: str, indent: int = 0) -> Sequence[str]:
    if len(value) <= width() - indent and "\n" not in value:
        return [value]
    import textwrap

    return textwrap.wrap(value, max(10, width() - indent), break_on_hyphens=False) or [""]


def row(label: Styled, value: str, column: int) -> Iterator[Line]:
    """A labelled value, wrapped under itself; on a narrow terminal, below its label."""
    if width() - column < 30:
        yield [label]
        yield from (f"  {part}" for part in wrap(value, 2))
        return
    first, *rest = wrap(value, column)
    yield [label, " " * (column - len(label.text)), first]
    yield from (" " * column + part for part in rest)

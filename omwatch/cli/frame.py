"""What every command has in common: `--json`, examples in its help, and errors without tracebacks."""

from __future__ import annotations

import functools
import gc
import json
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import click

from omwatch import errors, protocol
from omwatch.cli.screen import Line, show, warn
from omwatch.errors import Refused
from omwatch.paths import absolute


@dataclass(frozen=True)
class Result:
    """What a command found: `data` for programs, `lines` for people."""

    data: Mapping[str, object]
    lines: Iterable[Line] = ()
    ok: bool = True


def command(
    *examples: str, group: click.Group | None = None, **settings: Any
) -> Callable[[Callable[..., Result | None]], click.Command]:
    def decorate(function: Callable[..., Result | None]) -> click.Command:
        @functools.wraps(function)
        def run(as_json: bool, **arguments: Any) -> None:
            gc.freeze()  # or Python walks all that was imported at exit, which is a tenth of a short command
            click.get_current_context().meta["json"] = as_json
            try:
                _show(function(**arguments), as_json)
            except (click.ClickException, click.Abort, BrokenPipeError):
                raise
            except Exception as raised:
                error = errors.explain(raised)
                if as_json:
                    click.echo(json.dumps(protocol.failure(error)))
                warn(str(error))
                sys.exit(2 if isinstance(error, Refused) else 1)

        epilog = "\b\nExamples:\n  " + "\n  ".join(examples)
        made: click.Command = click.command(epilog=epilog, **settings)(run)
        made.params.append(
            click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON.")
        )
        if group:
            group.add_command(made)
        return made

    return decorate


def _show(result: Result | None, as_json: bool) -> None:
    if result is None:
        return
    for line in [json.dumps(result.data, indent=2)] if as_json else result.lines:
        show(line)
    if not result.ok:
        sys.exit(1)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def _folder(_context: click.Context, _option: click.Parameter, value: str | None) -> str:
    if value == "":
        raise click.BadParameter("It is empty. Name a folder, or leave the option out.")
    try:
        return absolute(value or ".")
    except FileNotFoundError:
        raise click.UsageError("The current folder no longer exists. Leave it, or give --project.") from None


project_option = click.option(
    "--project",
    metavar="DIR",
    type=click.Path(),
    callback=_folder,
    help="The project's folder, which need not exist any more. Default: the current one.",
)

store_option = click.option(
    "--store",
    metavar="DIR",
    type=click.Path(),
    envvar="OMWATCH_STORE",
    callback=lambda _context, _option, value: absolute(value) if value else None,
    help="The notes' folder. Default: OMWATCH_STORE, else the config's.",
)
scope_option = click.option(
    "--scope",
    type=click.Choice(["project", "global", "all"]),
    default="project",
    help="This project and what is public (the default), only global notes, or every project.",
)

"""The command line. A command's module is imported only when it runs, which keeps start-up short."""

from __future__ import annotations

import importlib
import io
import os
import sys

import click

from omwatch import __version__

# By task, in the order of `--help`. A command's module has its name, unless another follows a colon.
_BY_TASK = {
    "Find things": "search why recall session browse",
    "Change what is remembered": "note forget privacy project",
    "Set up": "install status doctor demo uninstall",
    "Protect your data": "backup restore:backup repair",
    "For agents": "context rule:context mcp hook guard",
    "The daemon": "start:daemon stop:daemon run:daemon logs:daemon sync eval:search",
}
COMMANDS = {
    word.partition(":")[0]: word.rpartition(":")[2] for words in _BY_TASK.values() for word in words.split()
}


SHOW_NO_STORED_TEXT = frozenset(
    "install status project sync backup restore repair rule mcp run start stop doctor demo uninstall".split()
)
"""When an agent runs any other command, its output is not archived: it may repeat text that is forgotten later."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"omwatch.cli.{COMMANDS[cmd_name]}"), cmd_name
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, words in _BY_TASK.items():
            commands = {
                name: self.get_command(ctx, name) for word in words.split() for name in word.split(":")[:1]
            }
            with formatter.section(task):
                formatter.write_dl(
                    [
                        (f"{name:9}", found.get_short_help_str(200))
                        for name, found in commands.items()
                        if found
                    ]
                )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from omwatch.errors import nearest

            ctx.fail(f"No such command {args[0]!r}. {nearest(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExamples:\n  omwatch demo\n  omwatch install\n  omwatch status\n  omwatch search money in cents",
)
@click.version_option(__version__, "-V", "--version", prog_name="omwatch", message="%(prog)s %(version)s")
def omwatch() -> None:
    """Keep what is said and learnt in your coding sessions, and find it again."""


def main() -> None:
    if os.name == "nt" or sys.platform.startswith("win"):
        sys.exit("omwatch: It does not run on Windows itself. Run it, and your agents, in WSL.")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    omwatch(prog_name="omwatch")

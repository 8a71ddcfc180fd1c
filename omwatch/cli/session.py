"""`omwatch session`."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from omwatch.agents import AGENTS
from omwatch.cli import screen
from omwatch.cli.asking import perform
from omwatch.cli.filters import filter_options, session_name
from omwatch.cli.frame import Result, command, project_option, scope_option, store_option
from omwatch.cli.screen import Line, Styled
from omwatch.paths import shorten
from omwatch.render import session_report, transcript
from omwatch.system import clock
from omwatch.system.launcher import program, runnable
from omwatch.system.text import count, cut, some_of

if TYPE_CHECKING:
    from omwatch.model.session_json import SessionJson
    from omwatch.operations.session_list import SessionListResult
    from omwatch.operations.session_show import SessionShowResult

_FILES_LISTED = 5
_ID_CHARACTERS = 13  # an id that starts with its time is told from its neighbours by this many
_SHORTEST_TITLE = 40
_COLOURS = {"user": "green", "assistant": "blue", "error": "red"}


@click.group(
    epilog="\b\nExamples:\n  omwatch session list --since yesterday\n  omwatch session show 01a2abcc"
)
def session() -> None:
    """List past sessions, or read one."""


@command(
    "omwatch session list --since monday",
    "omwatch session list --file src/cart.py --agent claude",
    group=session,
    name="list",
)
@filter_options
@scope_option
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="The most to show."
)
@click.option(
    "--all",
    is_flag=True,
    help="Also list subagents and repeated runs, each with its files and its resume command.",
)
@project_option
@store_option
def list_sessions(scope: str, **fields: Any) -> Result:
    """List sessions by day with their outcomes, newest first. Exits 1 if there are none."""
    reply = perform("session_list", scope=scope, **fields)
    return Result(reply, _listing(reply, scope, fields["all"]), ok=bool(reply["sessions"]))


def _listing(reply: SessionListResult, scope: str, in_full: bool) -> Iterator[Line]:
    for day, sessions in session_report.by_day(reply["sessions"]):
        yield [Styled(day, bold=True)]
        for session in sessions:
            yield from _row(session, scope == "all")
            if in_full:
                yield from _detail("wrote", session["written"], _FILES_LISTED)
                yield _resume(session)
    if reply["more"]:
        yield f"These are the newest {len(reply['sessions'])}. There are more: raise --limit, or give --until."
    if not reply["enabled"]:
        yield "No conversation is kept, since the config has `sessions.enabled = false`."
    elif not reply["sessions"]:
        yield "No session matches." + (
            "" if reply["caught_up"] else runnable(" Some are unread; `omwatch sync` reads them.")
        )


@command(
    "omwatch session show 01a2abcc",
    "omwatch session show 01a2abcc --around 5f1c0e",
    "omwatch session show 01a2abcc --markdown > cart.md",
    group=session,
)
@click.argument("id")
@click.option("--around", metavar="PASSAGE", help="Only this passage, and ten on either side of it.")
@click.option("--markdown", is_flag=True, help="Print it as a Markdown document, with edits as diffs.")
@scope_option
@project_option
@store_option
def show(id: str, markdown: bool, **fields: Any) -> Result:
    """Print a session's conversation. ID is its id, the start of that, or its file."""
    reply = perform("session_show", id=session_name(id), **fields)
    if markdown:
        document = transcript.markdown(reply, reply["passages"], reply["withheld"])
        return Result({**reply, "markdown": document}, [document])
    return Result(reply, _conversation(reply))


def _conversation(reply: SessionShowResult) -> Iterator[Line]:
    yield from _heading(reply)
    yield from _detail("wrote", reply["written"])
    yield from _detail("read", reply["read"])
    yield _resume(reply)
    for passage, text in transcript.whole_texts(reply["passages"]):
        role = Styled(transcript.label_of(passage), _COLOURS.get(passage["role"]), bold=True)
        time = clock.local(passage["time"]) + ("  undone" if passage["off_branch"] else "")
        yield ""
        yield [Styled(passage["id"], "yellow"), "  ", role, "  ", Styled(time, dim=True)]
        yield from (f"  {part}" for line in text.split("\n") for part in screen.wrap(line, 2))
    if len(reply["passages"]) < reply["total"]:
        yield f"\nThese are {len(reply['passages'])} of its {count(reply['total'], 'passage')}."
    if reply["withheld"]:
        yield "\nSome of it is withheld: the user has marked it private."


def _row(found: SessionJson, with_project: bool) -> Iterator[Line]:
    """Two lines. A terminal gets the start of the id, which is enough for `session show`."""
    labels = [found["agent"], found["branch"], shorten(found["project"]) if with_project else None]
    about = ", ".join(filter(None, [*labels, *session_report.remarks(found)]))
    id = found["id"][:_ID_CHARACTERS] if sys.stdout.isatty() else found["id"]
    title = cut(found["title"], max(_SHORTEST_TITLE, screen.width() - len(id + about) - 6))
    about = cut(about, screen.width() - len(id + title) - 6)
    yield ["  ", Styled(id, "yellow"), "  ", title, "  ", Styled(about, dim=True)]
    if found["outcome"]:
        yield f"    {cut(found['outcome'], screen.width() - 4)}"


def _heading(found: SessionJson) -> Iterator[Line]:
    started, ended = clock.local(found["started"]), clock.local(found["ended"])
    labels = [f"{started} to {ended.removeprefix(started[:11])}", found["agent"], found["branch"]]
    about = "  ".join(filter(None, [*labels, *session_report.remarks(found)]))
    yield [Styled(found["id"], "yellow"), "  ", Styled(about, dim=True)]
    yield from (f"  {part}" for part in screen.wrap(found["title"], 2))
    yield from _detail("forked from", [found["forked_from"]] if found["forked_from"] else [])
    yield from _detail("outcome:", [found["outcome"]] if found["outcome"] else [])
    yield from _detail("committed", found["commits"])


def _detail(label: str, paths: Sequence[str], limit: int | None = None) -> Iterator[Line]:
    for part in screen.wrap(f"{label} {some_of(paths, limit)}", 2) if paths else ():
        yield [Styled(f"  {part}", dim=True)]


def _resume(found: SessionJson) -> Line:
    if found["resume"]:
        return [Styled("  resume: ", dim=True), found["resume"]]
    return [
        Styled("  cannot be resumed from its file" if found["exists"] else "  its file is gone", dim=True)
    ]


@command("omwatch session handoff 01a2abcc", "omwatch session handoff 01a2abcc --to pi", group=session)
@click.argument("id")
@click.option(
    "--to",
    type=click.Choice(list(AGENTS), case_sensitive=False),
    help="Also give the command that starts this agent with it.",
)
@scope_option
@project_option
@store_option
def handoff(id: str, to: str | None, scope: str, project: str, store: str | None) -> Result:
    """Print what another agent needs in order to continue a session."""
    reply = perform("session_handoff", id=session_name(id), to=to, scope=scope, project=project, store=store)
    if to is None:
        return Result(reply, [reply["text"]])
    from omwatch.context.handoff import REQUEST

    places = (
        ["--scope", scope] if scope != "project" else ["--project", project] if project != os.getcwd() else []
    )
    again = f"{program()} session handoff {shlex.join([reply['id'], *places])}"
    start = f'{shlex.join([to, *AGENTS[to].prompt_option])} "$({again}) {REQUEST}"'
    return Result(reply, [reply["text"], "", f"To continue in {AGENTS[to].title}, run:", f"  {start}"])

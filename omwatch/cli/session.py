"""`omwatch session`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from omwatch.cli import screen
from omwatch.cli.asking import perform
from omwatch.cli.filters import filter_options, session_name
from omwatch.cli.frame import Result, command, project_option, scope_option, store_option
from omwatch.cli.screen import Line, Styled
from omwatch.paths import shorten
from omwatch.system import clock
from omwatch.system.launcher import runnable
from omwatch.system.text import count

if TYPE_CHECKING:
    from omwatch.operations.session_list import SessionListResult
    from omwatch.operations.session_show import SessionShowResult
    from omwatch.operations.shared.sessions import SessionJson

_FILES_LISTED = 5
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
@project_option
@store_option
def list_sessions(scope: str, **fields: Any) -> Result:
    """List sessions, newest first. Exits 1 if there are none."""
    reply = perform("session_list", scope=scope, **fields)
    return Result(reply, _listing(reply, scope), ok=bool(reply["sessions"]))


def _listing(reply: SessionListResult, scope: str) -> Iterator[Line]:
    for session in reply["sessions"]:
        yield from _heading(session, with_project=scope == "all")
        yield from _files("wrote", session["written"], _FILES_LISTED)
        yield _resume(session)
    if not reply["enabled"]:
        yield "No conversation is kept, since the config has `sessions.enabled = false`."
    elif not reply["sessions"]:
        yield "No session matches." + (
            "" if reply["caught_up"] else runnable(" Some are unread; `omwatch sync` reads them.")
        )


@command("omwatch session show 01a2abcc", "omwatch session show 01a2abcc --around 5f1c0e", group=session)
@click.argument("id")
@click.option("--around", metavar="PASSAGE", help="Only this passage, and ten on either side of it.")
@scope_option
@project_option
@store_option
def show(id: str, **fields: Any) -> Result:
    """Print a session's conversation. ID is its id, the start of that, or its file."""
    reply = perform("session_show", id=session_name(id), **fields)
    return Result(reply, _conversation(reply))


def _conversation(reply: SessionShowResult) -> Iterator[Line]:
    yield from _heading(reply, with_project=False)
    yield from _files("wrote", reply["written"])
    yield from _files("read", reply["read"])
    yield _resume(reply)
    texts = ["".join(texts) for texts in _texts(reply)]
    starts = [passage for at, passage in enumerate(reply["passages"]) if not (at and passage["continues"])]
    for passage, text in zip(starts, texts, strict=True):
        role, time = (
            Styled(passage["role"], _COLOURS.get(passage["role"]), bold=True),
            clock.local(passage["time"]),
        )
        yield ""
        yield [Styled(passage["id"], "yellow"), "  ", role, "  ", Styled(time, dim=True)]
        yield from (f"  {part}" for line in text.strip("\n").split("\n") for part in screen.wrap(line, 2))
    if len(reply["passages"]) < reply["total"]:
        yield f"\nThese are {len(reply['passages'])} of its {count(reply['total'], 'passage')}."
    if reply["withheld"]:
        yield "\nSome of it is withheld: the user has marked it private."


def _texts(reply: SessionShowResult) -> list[list[str]]:
    """The pieces of each whole text."""
    texts: list[list[str]] = []
    for passage in reply["passages"]:
        if not (texts and passage["continues"]):
            texts.append([])
        texts[-1].append(passage["text"])
    return texts


def _heading(found: SessionJson, with_project: bool) -> Iterator[Line]:
    started, ended = clock.local(found["started"]), clock.local(found["ended"])
    labels = [f"{started} to {ended.removeprefix(started[:11])}", found["agent"]]
    if found["spawned_by"]:
        labels.append("subagent")
    if with_project:
        labels.append(shorten(found["project"]))
    yield [Styled(found["id"], "yellow"), "  ", Styled("  ".join(labels), dim=True)]
    yield from (f"  {part}" for part in screen.wrap(found["title"], 2))


def _files(label: str, paths: list[str], limit: int | None = None) -> Iterator[Line]:
    if shown := paths[:limit]:
        more = f" and {len(paths) - len(shown)} more" if len(paths) > len(shown) else ""
        for part in screen.wrap(f"{label} {', '.join(shown)}{more}", 2):
            yield [Styled(f"  {part}", dim=True)]


def _resume(found: SessionJson) -> Line:
    if found["resume"]:
        return [Styled("  resume: ", dim=True), found["resume"]]
    return [
        Styled("  cannot be resumed from its file" if found["exists"] else "  its file is gone", dim=True)
    ]

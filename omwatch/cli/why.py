"""`omwatch why`."""

from __future__ import annotations

import os
from collections.abc import Iterator

import click

from omwatch.cli import screen
from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option, store_option
from omwatch.cli.screen import Line, Styled
from omwatch.model.why_json import OriginJson, WhyResult
from omwatch.render import why as render
from omwatch.system import clock
from omwatch.system.launcher import program

_LABEL_WIDTH = 9


@command(
    "omwatch why src/cart.py:42",
    "omwatch why src/cart.py:40-60",
    "omwatch why src/cart.py",
    "omwatch why 88a1ebf",
)
@click.argument("target")
@project_option
@store_option
def why(target: str, project: str, store: str | None) -> Result:
    """Show the conversation behind a line, a file or a commit. Exits 1 if no session is.

    TARGET is FILE:LINE, FILE:FIRST-LAST, FILE or a commit.
    """
    if os.path.isabs(target) or target.startswith("../"):  # it may be in another repository
        target = os.path.normpath(os.path.join(project, target))
        project = os.path.dirname(target) if project == os.getcwd() else project
    reply = perform("why", target=target, project=project, store=store)
    return Result(reply, _lines(reply), ok=bool(reply["sessions"]))


def _lines(found: WhyResult) -> Iterator[Line]:
    for commit in found["commits"] if found["kind"] != "file" else ():
        yield [Styled("commit ", dim=True), Styled(render.commit_heading(commit), "yellow")]
        yield from (
            f"  {line}".rstrip() for line in commit["message"].split("\n")[: 1 if found["sessions"] else None]
        )
    if found["kind"] == "lines" and not (found["commits"] or found["notices"]):
        yield "Not committed yet."
    for session in found["sessions"]:
        yield from [""] * (found["kind"] != "file")
        yield from _session(found, session)
    yield from [] if found["sessions"] else [render.nobody(found)]
    yield from found["notices"]


def _session(found: WhyResult, session: OriginJson) -> Iterator[Line]:
    about = f"  {clock.local(session['time'])[:10]}  {session['agent']}"
    yield [Styled("session ", dim=True), Styled(session["id"], "yellow"), Styled(about, dim=True)]
    rows = {"title": session["title"], "matched": render.how_matched(found, session)}
    if found["kind"] != "file":
        rows |= {"asked": session["prompt"], "said": session["explanation"]}
    for label, text in rows.items():
        parts = [part for line in text.splitlines() for part in screen.wrap(line, _LABEL_WIDTH + 2)]
        yield from (_row("" if at else label, part) for at, part in enumerate(parts))
    yield _row("read", f"{program()} recall {session['passage_id']}")
    if session["resume"] and found["kind"] != "file":
        yield _row("resume", session["resume"])


def _row(label: str, text: str) -> Line:
    return [Styled(f"  {label:{_LABEL_WIDTH}}", dim=True), text]

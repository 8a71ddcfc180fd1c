"""`omwatch project`."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from omwatch.cli import screen
from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option
from omwatch.cli.screen import Line, Styled
from omwatch.paths import absolute, shorten
from omwatch.system.launcher import runnable
from omwatch.system.text import count

if TYPE_CHECKING:
    from omwatch.operations.shared.projects import ProjectJson, ProjectLinkResult

_WHY = {
    "self": "this project",
    "linked": "you linked it with {through}",
    "git_dir": "it shares a git directory with {through}",
    "moved": "it and {through} are one folder, before and after a move",
    "origin": "it has the same origin as {through}: {origin}",
    "superproject": "{through} is a submodule of it, and is not read from there",
    "earlier": "{through} could read it before omwatch was upgraded, and is not read from there",
}


@click.group(epilog="\b\nExamples:\n  omwatch project show\n  omwatch project link ~/code/shop-old")
def project() -> None:
    """See which folders share their memory, and join or part them."""


@command("omwatch project list", group=project, name="list")
def list_projects() -> Result:
    """List every project that has memories or sessions, each repository's together."""
    reply = perform("project_list")
    first = {project["repository"]: project["root"] for project in reversed(reply["projects"])}
    ordered = sorted(
        reply["projects"], key=lambda project: (first[project["repository"]], project["repository"])
    )
    lines = [
        _line(other, "+ " if at else "")
        for _, group in itertools.groupby(ordered, lambda project: project["repository"])
        for at, other in enumerate(group)
    ]
    return Result(reply, lines or [runnable("Nothing is archived yet. `omwatch sync` reads your sessions.")])


@command("omwatch project show", "omwatch project show --project ~/code/shop", group=project)
@project_option
def show(project: str) -> Result:
    """Show the folders that are read from here, and why."""
    reply = perform("project_show", project=project)
    return Result(reply, _with_reasons(reply["projects"]))


@command("omwatch project link ~/code/shop-old", group=project)
@click.argument("other", metavar="DIR")
@project_option
def link(other: str, project: str) -> Result:
    """Read another project with this one from now on, in both directions.

    DIR may be gone, or be an id from `project list`. What was forgotten in either is then forgotten in both.
    """
    reply = perform("project_link", project=project, other=_named(other))
    return _outcome(reply, "Now read from here", "It was read from here already, and now stays so.")


@command("omwatch project unlink ~/clients/acme", group=project)
@click.argument("other", metavar="DIR")
@project_option
def unlink(other: str, project: str) -> Result:
    """Keep another project apart from this one, whatever joined them. `project link` takes that back."""
    reply = perform("project_unlink", project=project, other=_named(other))
    return _outcome(reply, "No longer read from here", "It was not read from here, and now stays apart.")


def _named(typed: str) -> str:
    return typed if re.fullmatch("[0-9a-f]{24}", typed) and not os.path.exists(typed) else absolute(typed)


def _outcome(reply: ProjectLinkResult, changed: str, unchanged: str) -> Result:
    for error in reply["errors"]:
        screen.warn(error)
    message = f"{changed}: {', '.join(map(shorten, reply['changed']))}." if reply["changed"] else unchanged
    return Result(reply, [message], ok=not reply["errors"])


def _with_reasons(found: list[ProjectJson]) -> Iterator[Line]:
    roots = {project["id"]: shorten(project["root"]) for project in found}
    for project in found:
        yield _line(project)
        why = _WHY[project["why"]].format(through=roots.get(project["through"]), origin=project["origin"])
        yield from (f"  {part}" for part in screen.wrap(why, 2))


def _line(found: ProjectJson, lead: str = "") -> Line:
    labels = [count(found["memories"], "memory", "memories"), count(found["sessions"], "session")]
    labels += [] if found["exists"] else [f"gone, id {found['id']}"]
    return [lead, Styled(shorten(found["root"]), bold=True), "  ", Styled(", ".join(labels), dim=True)]

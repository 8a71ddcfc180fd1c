"""How a command has operations performed, and for whom."""

from __future__ import annotations

import os
import sys
from typing import Any, TypedDict

import click

from omwatch.cli.frame import wants_json
from omwatch.cli.screen import warn
from omwatch.errors import Refused
from omwatch.model.audience import OWNER, UNATTENDED, Audience
from omwatch.operations.core.dispatch import Dispatcher
from omwatch.paths import Paths
from omwatch.system import environment, lock


def audience() -> Audience:
    """In an agent's shell, a model reads what a command prints."""
    return UNATTENDED if environment.in_agent_shell() else OWNER


def dispatcher() -> Dispatcher:
    return Dispatcher(Paths.from_environment(), announce_wait)


def perform(op: str, /, **fields: object) -> Any:
    with dispatcher() as opened:
        return opened.perform(op, audience(), **fields)


def announce_wait(holder: lock.Holder) -> None:
    warn(f"Waiting for another omwatch command (pid {holder.pid}) to finish.")


def session_to_save_in() -> str | None:
    """The ledger of the Pi session in whose shell this command runs. Raises if the shell says that it is off.

    A session may have no file, and a Pi without the extension sets no variable, so both are checked.
    """
    if os.environ.get("OMWATCH_PERSISTENCE") == "off":
        from omwatch.operations.shared import consent

        raise consent.off_refusal()
    return asker()["session_file"]


class Asker(TypedDict):
    session_file: str | None
    session_id: str | None


def asker() -> Asker:
    """The session in whose shell this command runs, if any."""
    named = os.environ.get("PI_SESSION_FILE")
    return {
        "session_file": os.path.abspath(named) if named else None,
        "session_id": environment.agent_session_id(),
    }


def confirmed(question: str, otherwise: str) -> bool:
    click.echo(f"{question} [y/N] ", nl=False, err=wants_json())
    if not (answer := sys.stdin.readline()):
        click.echo(err=wants_json())
        raise Refused("unconfirmed", f"There is nobody to confirm, so {otherwise}.", "Add --yes.")
    return answer.strip().lower() in ("y", "yes")

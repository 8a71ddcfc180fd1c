"""Run git on a user's repository: read-only, with a deadline, and with none of the repository's own programs."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.paths import shorten
from omwatch.system import git_program

_OPTIONS = ("--no-pager", "--no-optional-locks")
# Merely reading the index starts a repository's fsmonitor command.
_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "log.showSignature=false",
)
# A partial clone fetches missing objects through a transport command that its own config names.
_ENVIRONMENT = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_INHERITED = ("GIT_CONFIG_", "GIT_CEILING_")


def run(root: Path, *arguments: str, seconds: float) -> str:
    """Returns what git printed. Raises an `OmwatchError` with git's own words if it fails."""
    done = call(root, ("--literal-pathspecs", *arguments), seconds)
    if done.returncode:
        raise OmwatchError("git_failed", f"git says: {done.stderr.decode(errors='replace').strip()[:500]}")
    return done.stdout.decode(errors="replace")


def call(
    root: Path, arguments: Sequence[str], seconds: float, input: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Raises an `OmwatchError` only if git cannot be run, or takes too long."""
    if (program := git_program.locate()) is None:
        raise OmwatchError(
            "no_git", "git cannot be run, since it is not installed.", git_program.how_to_install()
        )
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_INHERITED)
    }
    command = [program, *_OPTIONS, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        return subprocess.run(
            command, cwd=root, env=env | _ENVIRONMENT, input=input, capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise OmwatchError(
            "git_slow", f"git did not answer within {seconds:g} s.", "Try again, or ask for less."
        ) from None
    except OSError as error:
        raise OmwatchError(
            "no_git", f"git cannot be run in {shorten(root)}: {error.strerror}.", "Install git."
        ) from None

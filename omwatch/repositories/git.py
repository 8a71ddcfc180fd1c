"""Run git on a user's repository: read-only, with a deadline, and with none of the repository's own programs."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.paths import shorten
from omwatch.system import git_program

_SAFE = (
    "--no-pager",
    "--no-optional-locks",
    "--literal-pathspecs",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.quotePath=false",
    "-c",
    "log.showSignature=false",
)


def run(root: Path, *arguments: str, seconds: float) -> str:
    """Returns what git printed. Raises an `OmwatchError` with git's own words if it fails."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    if (program := git_program.locate()) is None:
        raise OmwatchError(
            "no_git", "git cannot be run, since it is not installed.", git_program.how_to_install()
        )
    try:
        done = subprocess.run(
            [program, *_SAFE, *arguments],
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise OmwatchError(
            "git_slow", f"git did not answer within {seconds:g} s.", "Try again, or ask for less."
        ) from None
    except OSError as error:
        raise OmwatchError(
            "no_git", f"git cannot be run in {shorten(root)}: {error.strerror}.", "Install git."
        ) from None
    if done.returncode:
        raise OmwatchError("git_failed", f"git says: {done.stderr.decode(errors='replace').strip()[:500]}")
    return done.stdout.decode(errors="replace")

"""The two questions put to git. Neither compares file contents, so no filter or diff driver runs."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from omwatch.system import git_program

_SECONDS = 30
# Merely reading the index starts a repository's fsmonitor command.
_OPTIONS = ("--no-pager", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
# A partial clone fetches missing objects through a transport command that its own config names.
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}


def files(root: Path, *options: str) -> list[str] | None:
    """None when git cannot say."""
    return _ask(root, ("ls-files", "-z", *options))


def ignored(root: Path, paths: Iterable[str]) -> set[str] | None:
    """The members of `paths` that the ignore rules cover, whether or not they exist. None when git cannot say."""
    # The leading ./ keeps a name that starts with a colon from being read as pathspec magic.
    question = b"".join(os.fsencode(f"./{path}") + b"\0" for path in paths)
    answer = _ask(root, ("check-ignore", "--no-index", "--stdin", "-z"), question)
    return None if answer is None else {path.removeprefix("./") for path in answer}


def _ask(root: Path, arguments: tuple[str, ...], question: bytes = b"") -> list[str] | None:
    if (program := git_program.locate()) is None:
        return None
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_CONFIG_", "GIT_CEILING_"))
    }
    try:
        done = subprocess.run(
            [program, *_OPTIONS, "-C", str(root), *arguments],
            input=question,
            capture_output=True,
            env=inherited | _ENVIRONMENT,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    # check-ignore exits 1 when nothing is ignored.
    if done.returncode not in (0, 1):
        return None
    return [os.fsdecode(path) for path in done.stdout.split(b"\0") if path]

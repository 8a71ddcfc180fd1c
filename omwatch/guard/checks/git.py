"""The two questions put to git. Neither compares file contents, so no filter or diff driver runs."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.repositories import git

_SECONDS = 30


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
    try:
        done = git.call(root, arguments, _SECONDS, question)
    except OmwatchError:
        return None
    # check-ignore exits 1 when nothing is ignored.
    if done.returncode not in (0, 1):
        return None
    return [os.fsdecode(path) for path in done.stdout.split(b"\0") if path]

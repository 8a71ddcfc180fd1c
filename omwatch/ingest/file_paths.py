"""Name the files of a session as its repository does, whichever checkout they were in."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path

from omwatch.model.message import Part, Role
from omwatch.repositories import checkout
from omwatch.repositories.project import is_checkout

_NESTED_WORKTREE = re.compile(r"\A(?:\.\w+/worktrees|\.worktrees)/[^/]+/")  # which may be gone by now


class FilePaths:
    def __init__(self, root: Path, cwd: str) -> None:
        self._root, self._cwd = str(root), cwd
        self._real = functools.cache(
            lambda folder: os.path.realpath(folder) if os.path.isabs(folder) else folder
        )
        self._root_above = functools.cache(self._find_root)

    def shortened(self, part: Part, cwd: str) -> Part:
        files = tuple(self.relative(file, cwd) for file in part.files)
        # An edit's first line names its files, and the project's own path would be in every one.
        text = (
            part.text.replace(" ".join(part.files), " ".join(files), 1)
            if part.role is Role.EDIT
            else part.text
        )
        return part._replace(text=text, files=files)

    def relative(self, path: str, cwd: str) -> str:
        if path.startswith("~") or "\0" in path + cwd:
            return path
        cwd = self._cwd if path.startswith(f"{self._cwd}/") or not cwd else cwd
        whole = os.path.normpath(os.path.join(self._real(cwd), path.removeprefix(f"{cwd}/")))
        return _NESTED_WORKTREE.sub("", whole.removeprefix(f"{self._root_above(os.path.dirname(whole))}/"))

    def _find_root(self, folder: str) -> str:
        """The project's root, or that of the other worktree which holds the folder."""
        if folder == self._root or (parent := os.path.dirname(folder)) == folder or not os.path.isabs(folder):
            return self._root
        if not is_checkout(Path(folder)):
            return self._root_above(parent)
        shared = checkout.git_dir(Path(folder))
        return folder if shared and shared == checkout.git_dir(Path(self._root)) else self._root

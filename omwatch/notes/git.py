"""Committing the store's files, whatever the user's git set-up is."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from omwatch.errors import OmwatchError
from omwatch.notes import git_locks
from omwatch.system import git_program

_EMAIL = "omwatch@localhost"
_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
    **{f"GIT_{role}_NAME": "omwatch" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": _EMAIL for role in ("AUTHOR", "COMMITTER")},
}
# These outrank the repository's own config too.
_SETTINGS = (
    *(f"core.hooksPath={os.devnull}", f"core.attributesFile={os.devnull}", "commit.gpgSign=false"),
    *("core.fsmonitor=false", "core.autocrlf=false", "gc.auto=0", "maintenance.auto=false"),
    *("log.showSignature=false", "safe.directory=*"),
)
_INIT = ("init", "--quiet", "--template=", "--initial-branch=main")
_UNFINISHED = ("MERGE_HEAD", "rebase-merge", "rebase-apply")


class GitError(OmwatchError):
    pass


class Commit(NamedTuple):
    seconds: int
    subject: str
    is_head: bool


class Git:
    def __init__(self, root: Path) -> None:
        self._root = root

    def init(self) -> None:
        """The store has a repository of its own, even inside somebody else's."""
        if not (self._root / ".git").exists():
            self._run(*_INIT)

    def repair(self) -> None:
        """Clear up after a git that was killed or ran out of space."""
        if holder := git_locks.clear_stale(self._root):
            raise GitError("git", holder.cause, holder.fix)
        folder = self._root / ".git"
        if folder.is_dir() and not all((folder / part).exists() for part in ("HEAD", "objects", "refs")):
            self._run(*_INIT)

    def commit(self, files: Collection[str], message: str) -> None:
        """Commit whichever of these files differ. Anything else that is staged stays staged."""
        if changed := self.changed(files):
            # Adding a file now would mark its conflicts as resolved.
            if any((self._root / ".git" / name).exists() for name in _UNFINISHED):
                cause = f"A merge or a rebase is under way in {self._root}."
                raise GitError("git", cause, "Finish it or abort it.")
            self._run("add", "--force", "--all", "--", *changed)
            self._run("commit", "--quiet", "--only", "--message", message, "--", *changed)

    def changed(self, files: Collection[str]) -> list[str]:
        if not files:
            return []
        listed = self._run("status", "--porcelain", "-z", "-uall", "--ignored", "--no-renames", "--", *files)
        return [os.fsdecode(entry[3:]) for entry in listed.split(b"\0") if entry]

    def our_last_commit(self) -> tuple[str, list[str]]:
        """The subject and files of HEAD. Both are empty unless omwatch made it."""
        email, subject, *files = self._run(
            "show", "-z", "--name-only", "--no-renames", "--format=%ae%x00%s"
        ).split(b"\0")
        names = [os.fsdecode(file).strip("\n") for file in files if file.strip()]
        return (subject.decode(errors="replace"), names) if email == _EMAIL.encode() else ("", [])

    def our_commits(self, about: str, limit: int) -> list[Commit]:
        """The commits whose subject holds the text, the latest first."""
        if not (self._root / ".git").exists():
            return []
        options = (f"--author=<{_EMAIL}>", "--fixed-strings", f"--grep={about}", f"--max-count={limit}")
        log = self._run(
            "log", "--ignore-missing", "--format=%at %D%x00%s", "--decorate=short", *options, "HEAD"
        )
        found = re.findall(r"(?m)^(\d+) (HEAD)?.*\0(.*)$", log.decode(errors="replace"))
        return [Commit(int(seconds), subject, bool(head)) for seconds, head, subject in found]

    def removed_lines(self) -> list[str]:
        """The runs of lines that a commit, or an uncommitted edit, removed from a file."""
        options = ("--no-ext-diff", "--no-textconv", "--no-color", "-U0", "--diff-filter=M")
        patches = self._run("log", "--format=", *options) + self._run("diff", *options, "HEAD")
        runs = re.findall(r"(?m)^@@ .*\n((?:-.*\n)+)", patches.decode(errors="replace"))
        return [re.sub(r"(?m)^-|\r$", "", run) for run in runs]

    def restore_parent(self, files: Collection[str]) -> None:
        self._run("restore", "--source=HEAD~", "--worktree", "--", *files)

    def _run(self, *arguments: str) -> bytes:
        env = {
            name: value for name, value in os.environ.items() if not name.startswith("GIT_")
        } | _ENVIRONMENT
        env["GIT_CEILING_DIRECTORIES"] = str(self._root.parent)
        if (program := git_program.locate()) is None:
            raise GitError("git", "There is no git to keep the notes' history.", git_program.how_to_install())
        command = [program, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
        try:
            done = subprocess.run(
                command, cwd=self._root, env=env, input=b"", capture_output=True, timeout=30
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitError(
                "git", f"git could not run ({type(error).__name__}).", "Check that git is installed."
            ) from None
        if done.returncode:
            first_line = (done.stderr or done.stdout).decode(errors="replace").strip().partition("\n")[0]
            cause = f"`git {arguments[0]}` failed in {self._root}: {first_line.rstrip('.')}."
            raise GitError("git", cause, "See `git status` there.")
        return done.stdout

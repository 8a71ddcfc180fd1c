"""What git knows of a line or a commit."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from omwatch.errors import OmwatchError, Refused
from omwatch.repositories import checkout, git
from omwatch.system import clock

_BLAMED = re.compile(r"([0-9a-f]{40,64}) \d+ \d+.*\n((?:[^\t].*\n)*)\t(.*)\n")
_SIGNATURE = "%H%x00%an%x00%at%x00%ct%x00%B%x00"
_DIFF_HEADER = re.compile(r"^diff --git .*\n(?:[^@].*\n)*?\+\+\+ \"?(?:b/)?(.*?)\"?\t?$", re.MULTILINE)
_ADDED = re.compile(r"^\+(.*)", re.MULTILINE)
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/")


class Commit(NamedTuple):
    hash: str
    author: str
    authored: str
    """When it was first made. A rebase or an amend keeps this."""
    committed: str
    message: str
    """From `blame`, only the subject."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class BlamedLine(NamedTuple):
    text: str
    commit: Commit | None
    """None if it is not committed."""
    path: str
    """The file's name in that commit."""
    previous: tuple[str, str] | None = None
    """The commit before that one, and the file's name there."""


class Repository:
    """All its calls of git share one deadline."""

    def __init__(self, root: Path, seconds: float) -> None:
        self.root, self._deadline = root, time.monotonic() + seconds

    def _git(self, *arguments: str) -> str:
        return git.run(self.root, *arguments, seconds=max(0.05, round(self._deadline - time.monotonic(), 2)))

    def is_committed(self, path: str) -> bool:
        """Whether the file is known to git, and there is a commit to compare it with."""
        return bool(self._git("ls-files", "--", path) and self._git("rev-list", "--all", "-1"))

    def is_shallow_boundary(self, commit: Commit) -> bool:
        """In a shallow clone, the oldest commit seems to have added everything."""
        shared = checkout.git_dir(self.root)
        return shared is not None and commit.hash.encode() in checkout.read(shared / "shallow")

    def blame(self, path: str, revision: str | None = None, through_moves: bool = False) -> list[BlamedLine]:
        """It sees through renames and changes of white space. `revision` is a hash that git gave."""
        options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", "-w", *["-M", "-C"] * through_moves)
        lines, known = [], defaultdict[str, dict[str, str]](dict)
        for hash, header, text in _BLAMED.findall(
            self._git("blame", *options, *filter(None, [revision]), "--", path)
        ):
            fields = known[hash]  # git gives them only the first time
            fields.update(line.partition(" ")[::2] for line in header.split("\n"))
            times = (_time(fields["author-time"]), _time(fields["committer-time"]))
            commit = Commit(hash, fields["author"], *times, fields["summary"]) if hash.strip("0") else None
            before, _, name = fields.get("previous", "").partition(" ")
            lines.append(BlamedLine(text, commit, fields["filename"], (before, name) if before else None))
        return lines

    def commit(self, revision: str) -> Commit | None:
        """None if git does not know it."""
        try:
            hash = self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
        except OmwatchError as error:
            if error.code != "git_failed":
                raise
            if "not a git repository" in str(error):
                raise OmwatchError(
                    "no_git", "This folder is not in a git repository, so it has no commits."
                ) from None
            if "is ambiguous" in str(error):
                raise Refused(
                    "ambiguous", f"{revision} is the start of several commits' hashes.", "Give more digits."
                ) from None
            return None
        if not hash.isalnum():  # such as ^HEAD
            return None
        hash, author, authored, committed, message, _ = self._git(
            "show", "-s", f"--format={_SIGNATURE}", hash, "--"
        ).split("\0")
        return Commit(hash, author, _time(authored), _time(committed), message.strip())

    def added_by(self, commit: Commit) -> Iterator[tuple[str, str]]:
        """Each file with the lines that it gained. A merge is compared with its first parent."""
        options = ("--format=", "--unified=0", "-w", "-M", "-m", "--first-parent", *_PLAIN_DIFF)
        _, *parts = _DIFF_HEADER.split(self._git("show", *options, commit.hash, "--"))
        for path, hunks in zip(parts[::2], parts[1::2], strict=True):
            yield path, "\n".join(_ADDED.findall(hunks))

    def text_of(self, path: str, revision: str) -> str:
        return self._git("cat-file", "blob", f"{revision}:{path}")

    def names_of(self, path: str) -> set[str]:
        """The file's name, and those that it had before."""
        listed = self._git("log", "--follow", "--format=", "--name-only", "-z", "--", path)
        return {path, *filter(None, listed.split("\0"))}

    def renames(self, commits: int) -> dict[str, str]:
        """The present name of each file that the latest commits renamed."""
        options = (f"-{commits}", "--format=", "--name-status", "--diff-filter=R", "-M", "-z")
        fields, names = self._git("log", *options).split("\0"), dict[str, str]()
        for old, new in zip(fields[1::3], fields[2::3], strict=True):
            names.setdefault(old, names.get(new, new))
        return names

    def unmerged_branches(self) -> set[str]:
        return set(
            self._git(
                "for-each-ref", "--no-merged=HEAD", "--format=%(refname:lstrip=2)", "refs/heads"
            ).split()
        )


def _time(seconds: str) -> str:
    """Imported and generated commits often have the time 0."""
    return clock.from_epoch(int(seconds or 0)) or "1970-01-01T00:00:00.000Z"

"""What the files of git and jj say about a folder. Neither program is run."""

from __future__ import annotations

import functools
import hashlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from omwatch.repositories.project import Project, is_checkout
from omwatch.system import text

_SUBMODULE_PATH = re.compile(r'^\s*path\s*=\s*"?(.*?)/?"?\s*$', re.MULTILINE)
_HEAD_BRANCH = re.compile(rb"ref: refs/heads/(\S+)")
_SWITCH = re.compile(rb"> (\d{1,12}) [-+]\d{4}\tcheckout: moving from (\S+) to (\S+)")
_REFLOG_TIME = re.compile(rb"> (\d{1,12}) [-+]\d{4}")


def git_dir(root: Path) -> Path | None:
    """The git directory that all worktrees and workspaces of its repository share."""
    if os.path.exists(root / ".git"):
        return _shared(root / ".git")
    if os.path.exists(root / ".jj"):
        store = (_named_in(root / ".jj/repo") or root / ".jj/repo") / "store"
        return _shared(_named_in(store / "git_target") or store)
    is_bare = os.path.isfile(root / "HEAD") and os.path.isdir(root / "objects")
    return root if is_bare else None


def _shared(git: Path) -> Path:
    own = _named_in(git) or Path(os.path.realpath(git))
    # A worktree whose repository has been moved has only the path to tell.
    return _named_in(own / "commondir") or (own.parent.parent if own.parent.name == "worktrees" else own)


def _own_git_dir(root: Path) -> Path:
    """Where this checkout's HEAD and reflog are. Each worktree has its own."""
    return _named_in(root / ".git") or root / ".git"


def _named_in(file: Path) -> Path | None:
    """The path that a file holds, which may be relative to its folder."""
    named = os.fsdecode(read(file)).removeprefix("gitdir:").strip()
    return Path(os.path.realpath(file.parent / named)) if named and "\0" not in named else None


def is_side_checkout(root: Path) -> bool:
    """Whether it is a worktree or a workspace beside the main one."""
    own = _named_in(root / ".git")
    return own.parent.name == "worktrees" if own else os.path.isfile(root / ".jj/repo")


def superproject(root: Path) -> Path | None:
    """The checkout that lists this one among its submodules."""
    outer = Project.containing(root.parent).root
    if outer == root or not (is_checkout(root) and is_checkout(outer) and root.is_relative_to(outer)):
        return None
    listed = _SUBMODULE_PATH.findall(text.decode(read(outer / ".gitmodules")))
    return outer if str(root.relative_to(outer)) in listed else None


def last_step(git: Path, since: float) -> str | None:
    """A digest of the reflog's last line, if it was written after `since`.

    A copy of a checkout has its source's reflog, so only a line written in this folder tells it from other copies.
    """
    line = read(git / "logs/HEAD").rstrip().rpartition(b"\n")[2]
    written = _REFLOG_TIME.search(line)
    return _digest(line) if written and int(written[1]) >= int(since) else None


def branch(root: Path) -> str:
    """Empty if no branch is checked out."""
    head = _HEAD_BRANCH.match(read(_own_git_dir(root) / "HEAD"))
    return head[1].decode(errors="replace") if head else ""


def last_moved(root: Path) -> int:
    """When HEAD last moved, in nanoseconds. 0 if that is not known."""
    log = _own_git_dir(root) / "logs/HEAD"
    return log.stat().st_mtime_ns if log.is_file() else 0


def branch_at(root: Path, time: float) -> str:
    """The branch that was checked out at this time, by the checkout's own reflog. Empty if that does not tell."""
    log = _own_git_dir(root) / "logs/HEAD"
    try:
        status = log.stat()
    except OSError:
        return ""
    began, switches = _switches(log, (status.st_ino, status.st_size, status.st_mtime_ns))
    if began > time:
        return ""
    found = branch(root).encode()
    for when, left, entered in reversed(switches):
        if int(when) <= time:
            found = found or entered  # HEAD is detached during a rebase
            break
        found = left
    return "" if re.fullmatch(rb"[0-9a-f]{7,64}", found) else found.decode(errors="replace")


@functools.lru_cache(maxsize=4)  # every prompt of a session asks
def _switches(log: Path, _stamp: object) -> tuple[float, list[tuple[bytes, bytes, bytes]]]:
    """When the reflog begins, and each change of branch in it."""
    first = _REFLOG_TIME.search(content := read(log))
    return int(first[1]) if first else math.inf, _SWITCH.findall(content)


def steps(git: Path) -> Iterator[str]:
    return map(_digest, read(git / "logs/HEAD").rstrip().split(b"\n"))


def _digest(line: bytes) -> str:
    return hashlib.sha256(line.rstrip()).hexdigest()[:16]


def read(file: Path) -> bytes:
    """Empty if there is no such file."""
    try:
        return file.read_bytes() if file.is_file() else b""
    except OSError:
        return b""

"""Which folders of the store hold a project's notes.

A project is known by its remote, so that its notes follow it to another clone, and by its path until it has one.
`clones.txt` links the two, for notes from before the remote and for a project whose folder is gone.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from omwatch import text
from omwatch.project import Project

CLONES = "projects/clones.txt"

_REMOTE = re.compile(r'^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*"?(.*?)"?\s*$', re.MULTILINE | re.DOTALL)
_URL = re.compile(r"(?:\w[\w+]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]*@)?([^/:]+):)/*(.*)")


@dataclass(frozen=True)
class Scopes:
    home: str
    """Where new notes go."""
    visible: frozenset[str]
    link: str | None
    """The line that `clones.txt` still lacks."""


def of_project(project: Project, clones: Mapping[str, str]) -> Scopes:
    local = _folder(_local_name(str(project.repository())))
    remote = _remote_name(project)
    home = _folder(remote) if remote else clones.get(local, local)
    linked = {each for each, to in {local: home, **clones}.items() if to == home}
    return Scopes(
        home, frozenset({home, *linked}), f"{local} {home}" if home != local and local not in clones else None
    )


def parse_clones(content: str) -> dict[str, str]:
    pairs = (line.split() for line in reversed(content.split("\n")))
    return {pair[0]: pair[1] for pair in pairs if len(pair) == 2 and is_safe(pair[1])}


def slug(name: str) -> str:
    """A file name that is safe anywhere: no separator, no dot, and so no way out of its folder."""
    plain = "".join(
        each for each in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(each)
    )
    return re.sub(r"[^a-z0-9]+", "-", plain)[:48].strip("-")


def is_safe(scope: str) -> bool:
    return re.fullmatch(r"[a-z0-9][a-z0-9-]{0,80}", scope) is not None


def _folder(name: str) -> str:
    return (
        f"{slug(name.rpartition('/')[2]) or 'project'}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}"
    )


def _local_name(path: str) -> str:
    return path.removesuffix("/.git")


def _remote_name(project: Project) -> str | None:
    """`git@host:a/b.git` and `https://user@host/a/b` are the same remote."""
    remotes: dict[str, str] = {}
    with contextlib.suppress(OSError):
        remotes = dict(_REMOTE.findall(text.decode((project.repository() / "config").read_bytes())))
    if not (url := remotes.get("origin") or next(iter(remotes.values()), None)) or "\0" in url:
        return None
    if not url.startswith("file://") and (found := _URL.fullmatch(url)):
        return f"{found[1] or found[2]}/{found[3].rstrip('/').removesuffix('.git')}".lower()
    return _local_name(os.path.realpath(project.root / url.removeprefix("file://")))

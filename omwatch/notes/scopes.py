"""Which folders of the store hold a project's notes.

A project is known by its remote, so that its notes follow it to another clone, and by its path until it has one.
`clones.txt` links the two, for notes from before the remote and for a project whose folder is gone.
"""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace

from omwatch.project import Project
from omwatch.repositories import grouping
from omwatch.repositories.record import Folder, Record

CLONES = "projects/clones.txt"

_OWN_GIT_DIR = re.compile(r"/(?:\.git|\.jj/repo/store/git)(?=//|$)")


@dataclass(frozen=True)
class Scopes:
    home: str
    """Where new notes go."""
    visible: frozenset[str]
    link: str | None
    """The line that `clones.txt` still lacks."""


def of_project(record: Record, project: Project, clones: Mapping[str, str]) -> Scopes:
    """Of every folder that is read with it."""
    own = record.folder(project.id) or Folder(str(project.root), project.era)
    others = grouping.folders(record, grouping.reach(record, project.id)[1:])
    found = _of_folder(record, own, clones)
    visible = found.visible.union(*(_of_folder(record, each, clones).visible for each in others))
    return replace(found, visible=visible)


def _of_folder(record: Record, folder: Folder, clones: Mapping[str, str]) -> Scopes:
    name = _OWN_GIT_DIR.sub("", folder.git_dir or folder.project.name)
    local, unlinked = _folder(name), _folder(f"{folder.project.name}//unlinked")
    left = _left_behind(record, folder)
    if any(each.git_dir == folder.git_dir for each in left if each.git_dir):
        return Scopes(unlinked, frozenset({unlinked}), None)
    if any(each.remote == folder.remote for each in left if each.remote):
        return Scopes(unlinked, frozenset({unlinked, local}), None)
    home = _folder(folder.remote) if folder.remote else clones.get(local, local)
    linked = {each for each, to in {local: home, **clones}.items() if to == home}
    return Scopes(
        home,
        frozenset({home, unlinked, _folder(folder.project.name), *linked}),
        f"{local} {home}" if home != local and local not in clones else None,
    )


def _left_behind(record: Record, folder: Folder) -> list[Folder]:
    """The projects that the user unlinked it from. They keep the notes that were filed under a name that it shares."""
    members = grouping.members(record, folder.project.id)
    askers = [pair.first for pair in grouping.unlinked(record, members) if pair.first not in members]
    return [each for id in askers for each in grouping.folders(record, grouping.members(record, id))]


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
    """What follows two slashes tells apart projects of one path."""
    last = name.partition("//")[0].rpartition("/")[2]
    return f"{slug(last) or 'project'}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}"

"""Which folders of the store hold a project's notes.

A project is known by its remote, so that its notes follow it to another clone, and by its path until it has one.
`clones.txt` links the two, for notes from before the remote and for a project whose folder is gone.
"""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from omwatch.repositories import grouping
from omwatch.repositories.project import Project
from omwatch.repositories.registry import Folder, ProjectRegistry

CLONES = "projects/clones.txt"

_OWN_GIT_DIR = re.compile(r"/(?:\.git|\.jj/repo/store/git)(?=//|$)")


@dataclass(frozen=True)
class Scopes:
    home: str
    """Where new notes go."""
    visible: frozenset[str]
    link: str | None
    """The line that `clones.txt` still lacks."""
    ever: frozenset[str] = frozenset()
    """`visible`, and the scopes that the project could read earlier. A memory that was closed there stays closed."""


def of_project(record: ProjectRegistry, project: Project, clones: Mapping[str, str]) -> Scopes:
    """The scopes of a project, with those of every folder that is read with it."""
    own = record.folder(project.id) or Folder(str(project.root), project.era)
    reach = grouping.reach(record, project.id)
    folders = [own, *grouping.folders(record, reach[1:])]
    found = [_of_folder(record, folder, clones) for folder in folders]
    remotes = {remote for id in reach for remote in record.remotes_of(id)}
    # After a repository is renamed on its host. A template's address is other repositories' too.
    only_ours = (remote for remote in remotes if not _is_shared(record, remote, reach))
    visible = frozenset(map(_folder, only_ours)).union(*(scopes.visible for scopes in found))
    ever = visible.union(map(_folder, remotes), map(_local, folders))
    return replace(found[0], visible=visible, ever=ever)


def _of_folder(record: ProjectRegistry, folder: Folder, clones: Mapping[str, str]) -> Scopes:
    """`own` is a scope that `clones.txt` never links, for a folder that must not write where others read."""
    id, local, own = folder.project.id, _local(folder), _folder(f"{folder.project.name}//own")
    left = _left_behind(record, folder)
    if any(sibling.git_dir == folder.git_dir for sibling in left if sibling.git_dir):
        return Scopes(own, frozenset({own}), None)
    first = clones.get(local, "")
    taken = (
        [first] if any(_was_left(record, remote, first, clones) for remote in record.remotes_of(id)) else []
    )
    former = [] if folder.remote else record.remotes_of(id)
    if any(sibling.remote == folder.remote for sibling in left if sibling.remote) or any(
        _is_shared(record, remote, grouping.members(record, id)) for remote in former
    ):
        return Scopes(own, frozenset({own, local, *taken}), None)
    home = _home_of(record, folder.remote, clones) if folder.remote else clones.get(local, local)
    linked = {alias for alias, to in {local: home, **clones}.items() if to == home}
    visible = frozenset({home, own, _folder(folder.project.name), *linked, *taken})
    if folder.remote and not folder.origin:  # such as an `upstream`, which unrelated repositories may have
        return Scopes(own, visible, None)
    return Scopes(home, visible, f"{local} {home}" if home != local and local not in clones else None)


def _home_of(record: ProjectRegistry, remote: str, clones: Mapping[str, str]) -> str:
    name = remote
    while _was_left(record, remote, _folder(name), clones):
        name += "//next"
    return _folder(name)


def _was_left(record: ProjectRegistry, remote: str, scope: str, clones: Mapping[str, str]) -> bool:
    """Whether every clone that wrote in this scope has another remote now, as the clones of a template do.

    They take the scope along, and later clones start a new one.
    """
    writers = {local for local, home in clones.items() if home == scope}
    known = grouping.folders(record, record.having("remote", remote)) if writers else []
    return bool(writers) and writers <= {_local(folder) for folder in known if folder.remote != remote}


def _local(folder: Folder) -> str:
    return _folder(_OWN_GIT_DIR.sub("", folder.git_dir or folder.project.name))


def _is_shared(record: ProjectRegistry, remote: str, ours: Collection[str]) -> bool:
    return not set(record.having("remote", remote)).issubset(ours)


def _left_behind(record: ProjectRegistry, folder: Folder) -> list[Folder]:
    """The projects that the user unlinked it from. They keep the notes that were filed under a name that it shares."""
    members = grouping.members(record, folder.project.id)
    askers = [pair.first for pair in grouping.unlinked(record, members) if pair.first not in members]
    return [other for id in askers for other in grouping.folders(record, grouping.members(record, id))]


def parse_clones(content: str) -> dict[str, str]:
    pairs = (line.split() for line in reversed(content.split("\n")))
    return {pair[0]: pair[1] for pair in pairs if len(pair) == 2 and is_safe(pair[1])}


def slug(name: str) -> str:
    """A file name that is safe anywhere: no separator, no dot, and so no way out of its folder."""
    plain = "".join(
        character
        for character in unicodedata.normalize("NFKD", name.lower())
        if not unicodedata.combining(character)
    )
    return re.sub(r"[^a-z0-9]+", "-", plain)[:48].strip("-")


def is_safe(scope: str) -> bool:
    return re.fullmatch(r"[a-z0-9][a-z0-9-]{0,80}", scope) is not None


def _folder(name: str) -> str:
    """What follows two slashes tells apart projects of one path."""
    last = name.partition("//")[0].rpartition("/")[2]
    return f"{slug(last) or 'project'}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}"

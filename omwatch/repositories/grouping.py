"""The repository that a project belongs to, from the record alone."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from omwatch.repositories.registry import Folder, Pair, ProjectRegistry, Tie


class Why(StrEnum):
    """The surest comes first. The last two hold in one direction only."""

    SELF = "self"
    LINKED = "linked"
    GIT_DIR = "git_dir"
    MOVED = "moved"
    ORIGIN = "origin"
    SUPERPROJECT = "superproject"
    EARLIER = "earlier"


class Edge(NamedTuple):
    why: Why
    one: str
    other: str


def members(record: ProjectRegistry, project_id: str) -> list[str]:
    """The ids of a repository's projects, the given one first."""
    return [project_id, *sorted(_group(record, project_id) - {project_id})]


def reach(record: ProjectRegistry, project_id: str) -> list[str]:
    """The projects that a project reads: its repository, and those that it reads in one direction."""
    found = members(record, project_id)
    readers = [project_id]
    for reader in readers:
        for edge in _one_way(record, reader):
            if edge.other not in found and not _are_apart(record, found, members(record, edge.other)):
                found += members(record, edge.other)
                readers.append(edge.other)
    return found


def readers(record: ProjectRegistry, project_id: str) -> list[str]:
    """The projects that have this one in their reach, itself first."""
    found = dict.fromkeys(members(record, project_id))
    waiting = list(found)
    for id in waiting:
        earlier = [pair.first for pair in record.pairs(id) if pair.tie is Tie.EARLIER]
        for dependent in (*record.having("superproject", id), *earlier):
            for reader in members(record, dependent):
                if reader not in found and project_id in reach(record, reader):
                    found[reader] = None
                    waiting.append(reader)
    return list(found)


def reasons(record: ProjectRegistry, project_id: str) -> dict[str, Edge]:
    """For each project in reach, the nearest tie that leads to it."""
    within = set(reach(record, project_id))
    found = {project_id: Edge(Why.SELF, project_id, project_id)}
    waiting = [project_id]
    for id in waiting:
        for edge in (*_edges(record, id, set()), *_one_way(record, id)):
            if edge.other in within and edge.other not in found:
                found[edge.other] = edge
                waiting.append(edge.other)
    return found


def earlier_places(record: ProjectRegistry, project_id: str) -> set[str]:
    """The projects that its folder has been, under other names."""
    within, found = _group(record, project_id), [project_id]
    for id in found:
        moves = {end for pair in record.pairs(id) if pair.tie is Tie.MOVED for end in pair.ends}
        found += (moves & within).difference(found)
    return set(found)


def folders(record: ProjectRegistry, project_ids: Iterable[str]) -> list[Folder]:
    return list(filter(None, map(record.folder, project_ids)))


def unlinked(record: ProjectRegistry, project_ids: Iterable[str]) -> list[Pair]:
    """The unlinks that keep one of these apart from another project."""
    return [pair for id in project_ids for pair in record.pairs(id) if pair.tie is Tie.APART]


def _are_apart(record: ProjectRegistry, ones: Iterable[str], others: Iterable[str]) -> bool:
    ones, others = set(ones), set(others)
    return any({*pair.ends} & others for pair in unlinked(record, ones - others))


def _one_way(record: ProjectRegistry, project_id: str) -> Iterator[Edge]:
    """A library can be a submodule of two clients' projects, so only this folder's own superproject counts."""
    own = record.folder(project_id)
    siblings = [
        folder
        for folder in folders(record, _group(record, project_id))
        if own and folder.git_dir == own.git_dir
    ]
    for folder in siblings:
        if folder.superproject and (folder is own or (own and not own.superproject)):
            yield Edge(Why.SUPERPROJECT, project_id, folder.superproject)
    for id in earlier_places(record, project_id):
        earlier = (pair for pair in record.pairs(id) if pair.tie is Tie.EARLIER and pair.first == id)
        yield from (Edge(Why.EARLIER, project_id, pair.second) for pair in earlier)


def _edges(record: ProjectRegistry, project_id: str, done: set[tuple[str, str | None]]) -> Iterator[Edge]:
    """`done` has the git directories and origins whose projects have been yielded already."""
    for pair in record.pairs(project_id):
        if pair.tie in (Tie.LINKED, Tie.MOVED):
            yield Edge(Why(pair.tie), project_id, pair.second if pair.first == project_id else pair.first)
    folder = record.folder(project_id) or Folder("")
    for why, value in ((Why.GIT_DIR, folder.git_dir), (Why.ORIGIN, folder.origin)):
        if (why, value) not in done:
            done.add((why, value))
            yield from (Edge(why, project_id, other) for other in record.having(why, value))


def _group(record: ProjectRegistry, project_id: str) -> frozenset[str]:
    answers = record.groups
    if project_id not in answers:
        connected = _connected(record, project_id)
        apart = unlinked(record, connected)
        for group in _split(record, connected, apart) if apart else [frozenset(connected)]:
            answers.update(dict.fromkeys(group, group))
    return answers[project_id]


def _connected(record: ProjectRegistry, project_id: str) -> set[str]:
    found, waiting = {project_id}, [project_id]
    done: set[tuple[str, str | None]] = set()
    for id in waiting:
        new = {edge.other for edge in _edges(record, id, done)} - found
        found |= new
        waiting += new
    return found


def _split(record: ProjectRegistry, connected: set[str], apart: list[Pair]) -> set[frozenset[str]]:
    """Join by the surest ties first, and never across an unlink.

    A project that could join either side stays with the one from which the user ran `unlink`.
    """
    groups = {id: frozenset([id]) for id in connected}
    unlinked_ids = {pair.second for pair in apart}
    edges = [edge for id in sorted(connected) for edge in _edges(record, id, set())]
    for why, barred in itertools.product(Why, (unlinked_ids, set())):
        for edge in edges:
            if edge.why is why and groups[edge.one] is not groups[edge.other]:
                joined = groups[edge.one] | groups[edge.other]
                if joined.isdisjoint(barred) and not any({*pair.ends} <= joined for pair in apart):
                    groups.update(dict.fromkeys(joined, joined))
    return set(groups.values())

"""Linking and unlinking projects at the user's request, and finding the ones to suggest for a link."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable
from pathlib import Path

from omwatch.errors import OmwatchError, Refused
from omwatch.paths import shorten
from omwatch.repositories import grouping, identify
from omwatch.repositories.registry import Folder, ProjectRegistry, Tie


def named(record: ProjectRegistry, typed: str, stored: Iterable[str]) -> list[str]:
    """The ids that a folder or an id stands for.

    Sessions in the parts of a folder that was gone when they were read became projects of their own, so those come too.
    """
    if record.folder(typed):
        return [typed]
    if not os.path.isabs(typed):
        raise Refused(
            "bad_request",
            "`other` must be an absolute path, or a project's id.",
            "See docs/reference/socket.md.",
        )
    root = identify.root_for(record, typed)
    if os.path.isdir(typed):
        return [identify.look_at(record, root).id]
    real = Path(os.path.realpath(typed))
    parts = [
        folder
        for folder in grouping.folders(record, stored)
        if not folder.git_dir and real in Path(folder.root).parents
    ]
    own = (
        [identify.look_at(record, root).id] if record.having("root", str(root)) and not root.exists() else []
    )
    if not (own or parts):
        cause = f"{shorten(typed)} does not exist, and no session was held there."
        raise OmwatchError("not_found", cause, "`omwatch project list` shows the folders that omwatch knows.")
    return own + [folder.project.id for folder in parts]


def link(record: ProjectRegistry, project_id: str, other: str) -> None:
    """Link two projects, and undo each unlink that stands between them."""
    ours, theirs = (set(grouping.members(record, id)) for id in (project_id, other))
    for pair in grouping.unlinked(record, ours):
        if ours != theirs and not theirs.isdisjoint(pair.ends):
            record.tie(Tie.LINKED, pair.first, pair.second)
    record.tie(Tie.LINKED, project_id, other)


def unlink(record: ProjectRegistry, project_id: str, other: str) -> None:
    """A project that is unlinked from itself leaves all that it is read with."""
    if other != project_id:
        record.tie(Tie.APART, project_id, other)
        return
    for member in grouping.reach(record, project_id)[1:]:
        record.tie(Tie.APART, member, project_id)


def link_candidates(record: ProjectRegistry, project_id: str, stored: Iterable[str]) -> list[Folder]:
    """Projects that no existing folder reads, and that may be this one's. The likeliest comes first.

    One with an `origin` is found again by any clone, so it counts only if it had the same name.
    """
    own, reach = record.folder(project_id) or Folder(""), grouping.reach(record, project_id)
    settled = {*reach, *(id for pair in grouping.unlinked(record, reach) for id in pair.ends)}

    def likeness(folder: Folder) -> tuple[float, ...]:
        pairs = ((os.path.basename(folder.root), os.path.basename(own.root)), (folder.root, own.root))
        return tuple(difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs)

    found = grouping.folders(record, set(stored) - settled)
    may_be = [
        folder for folder in found if not folder.origin or Path(folder.root).name == Path(own.root).name
    ]
    return sorted(
        (folder for folder in may_be if not identify.is_read(record, folder.project.id)),
        key=likeness,
        reverse=True,
    )

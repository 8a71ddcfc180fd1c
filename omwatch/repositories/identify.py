"""Looking at a folder, and recording what it is: also that it was moved here, or that it took over another's path."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import time
from pathlib import Path

from omwatch.repositories import checkout, folder_identity, grouping, remotes
from omwatch.repositories.project import Project, home
from omwatch.repositories.registry import Folder, ProjectRegistry, Tie


def look_at(record: ProjectRegistry, root: Path) -> Project:
    """The project whose folder this is now, or was last."""
    eras = _eras(record, root)
    if not (root.is_absolute() and os.path.isdir(root)) or (eras and is_refused(root)):
        return eras[-1].project if eras else Project(root)
    seen = _facts(record, root)
    marked = record.having("mark", seen.mark)
    before = next((folder for folder in eras if folder.project.id in marked), eras[-1] if eras else None)
    if before and before.project.id not in marked and _is_different_project(record, before, seen):
        seen = _successor(record, before, seen)
    elif before:
        seen = seen._replace(era=before.era, since=before.since)
    if seen.git_dir and seen.git_dir.startswith(f"{root}/"):
        seen = seen._replace(git_dir=seen.git_dir + seen.era)
    elif before and before.era == seen.era and not seen.git_dir:  # what is left of a worktree
        seen = seen._replace(git_dir=before.git_dir)
    known = record.folder(seen.project.id)
    if seen.project.id not in marked and (seen.mark or known is None):
        _tie_new_folder(record, seen)
    record.put(seen)
    if (known is None or known.origin != seen.origin) and checkout.git_dir(root):
        _propagate_origin(record, seen)
    return seen.project


def is_refused(folder: Path) -> bool:
    """A folder that may not be read looks empty, which must not be recorded. macOS refuses a service ~/Documents."""
    try:
        os.scandir(folder).close()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _propagate_origin(record: ProjectRegistry, seen: Folder) -> None:
    """Give its earlier names and removed worktrees its new origin, or they would tie it to the old remote."""
    places = grouping.folders(record, grouping.earlier_places(record, seen.project.id))
    siblings = {
        id for folder in places for id in (folder.project.id, *record.having("git_dir", folder.git_dir))
    }
    for folder in grouping.folders(record, siblings - {seen.project.id}):
        if folder.origin and (folder.git_dir == seen.git_dir or not os.path.isdir(folder.root)):
            record.put(folder._replace(origin=seen.origin, remote=seen.remote))


def root_for(record: ProjectRegistry, folder: str, has_git: bool = True) -> Path:
    """The root of a folder's project. For a folder that is gone, that may be a known root which is gone too."""
    real = Path(os.path.realpath(folder))
    for refused in itertools.takewhile(is_refused, (real, *real.parents)):
        if any(known.git_dir for known in _eras(record, refused)):
            return refused
    for missing in itertools.takewhile(lambda path: not os.path.exists(path), (real, *real.parents)):
        if any(known.git_dir or missing == real or not has_git for known in _eras(record, missing)):
            return missing
    return Project.containing(real).root


def look_around(record: ProjectRegistry, root: Path) -> Project:
    """Call `look_at` on the folder and on the rest of its repository, where a remote may have changed."""
    project = look_at(record, root)
    for folder in grouping.folders(record, grouping.reach(record, project.id)[1:]):
        if folder.origin:
            look_at(record, Path(folder.root))
    return project


def at_the_time(record: ProjectRegistry, root: Path, seconds: float) -> Project:
    """The project whose folder it was then."""
    current = look_at(record, root)
    now = record.folder(current.id)
    earlier = [folder.project for folder in _eras(record, root) if folder.since <= seconds]
    return earlier[-1] if now and earlier and seconds < now.since else current


def ever_at(record: ProjectRegistry, root: Path) -> list[Project]:
    return [folder.project for folder in _eras(record, root)] or [Project(root)]


def is_in_place(record: ProjectRegistry, root: Path, project_id: str) -> bool:
    """Whether a project's folder exists, and is still its own."""
    return root.is_absolute() and os.path.isdir(root) and look_at(record, root).id == project_id


def is_read(record: ProjectRegistry, project_id: str) -> bool:
    """Whether any folder that exists reads it."""
    readers = grouping.folders(record, grouping.readers(record, project_id))
    return any(is_in_place(record, Path(folder.root), folder.project.id) for folder in readers)


def adopt(record: ProjectRegistry, root: Path, git_dir: Path | None = None) -> None:
    """For a project that the archive has, whose folder may be gone. `git_dir` is what the archive noted of it."""
    if not record.having("root", str(root)) and (git_dir or not os.path.isdir(root)):
        record.put(Folder(str(root), git_dir=str(git_dir) if git_dir else None))
    look_at(record, root)


def upgraded_at(record: ProjectRegistry) -> float:
    """When an archive of release 0.1 was first opened here. 0 if there never was one."""
    return record.homes.get(str(home()), 0)


def as_first_released(folder: Path) -> Path:
    """The root that release 0.1 gave a folder: it knew no jj, and did not pass over the home folder."""
    return next((path for path in (folder, *folder.parents) if os.path.exists(path / ".git")), folder)


def _eras(record: ProjectRegistry, root: Path) -> list[Folder]:
    """The oldest first."""
    known = grouping.folders(record, record.having("root", str(root)))
    return sorted(known, key=lambda folder: (folder.since, folder.era))


def _facts(record: ProjectRegistry, root: Path) -> Folder:
    born = folder_identity.of(root)
    plain = Folder(str(root), mark=born.mark if born else None)
    # A project from before `git init` was run above it, or from before jj was known, is a part of that checkout.
    top = Project.containing(root).root
    if (git := checkout.git_dir(top)) is None:
        return plain
    origin, remote = remotes.of(top, git)
    is_main, outer = git == root / ".git", checkout.superproject(top)
    era = "" if git.is_relative_to(root) else _era_of(record, git)
    return plain._replace(
        git_dir=f"{git}{era}",
        origin=origin,
        remote=remote,
        last_step=checkout.last_step(git, born.seconds if born else 0) if is_main and not origin else None,
        is_side=top != root or checkout.is_side_checkout(root),
        superproject=look_at(record, outer).id if outer else None,
    )


def _era_of(record: ProjectRegistry, git: Path) -> str:
    """The era of the checkout that a git directory lies in."""
    main = Project.containing(git).root
    its_own = checkout.git_dir(main)
    return look_at(record, main).era if its_own and its_own.is_relative_to(main) else ""


def _is_different_project(record: ProjectRegistry, before: Folder, seen: Folder) -> bool:
    """For a folder that is new at a known path. A fresh clone or a restored copy carries on as the same project."""
    if before.origin:
        return seen.origin != before.origin and bool(seen.mark or seen.origin)
    if seen.origin and before.mark:  # it would take the old folder's past to every clone
        return (before.last_step or "") not in checkout.steps(Path(seen.root, ".git"))
    was_elsewhere = before.git_dir and not before.git_dir.startswith(f"{before.root}/")
    if was_elsewhere and seen.git_dir != before.git_dir:
        return True
    id = before.project.id
    moved_to = [pair.second for pair in record.pairs(id) if pair.tie is Tie.MOVED and pair.first == id]
    elsewhere = grouping.folders(record, {*moved_to, *record.having("mark", before.mark)} - {id})
    return any(os.path.isdir(folder.root) for folder in elsewhere) or _was_renamed_to_sibling(before)


def _was_renamed_to_sibling(before: Folder) -> bool:
    """Whether the folder is now a sibling of its old path, as after `mv shop shop-old`."""
    inode = (before.mark or "").partition(":")[0]
    with contextlib.suppress(OSError), os.scandir(os.path.dirname(before.root)) as siblings:
        births = [folder_identity.of(Path(entry.path)) for entry in siblings if str(entry.inode()) == inode]
        return any(born and born.mark == before.mark for born in births)
    return False


def _successor(record: ProjectRegistry, before: Folder, seen: Folder) -> Folder:
    """A new project at a known path. Its era is derived from the folder, so that two processes agree on it."""
    era = hashlib.sha256(os.fsencode(f"{seen.mark} {seen.origin} {seen.git_dir}")).hexdigest()[:8]
    born = folder_identity.of(Path(seen.root))
    seen = seen._replace(
        era=f"//{era}", since=max(born.seconds if born else time.time(), before.since + 1e-3)
    )
    if seen.mark and not before.mark and not before.origin:  # it is known only from the archive
        record.tie(Tie.EARLIER, seen.project.id, before.project.id)
    return seen


def _tie_new_folder(record: ProjectRegistry, seen: Folder) -> None:
    id, root = seen.project.id, Path(seen.root)
    decided = {other for pair in record.pairs(id) for other in pair.ends}
    for source in sorted(_moved_from(record, seen) - decided - {id}):
        record.tie(Tie.MOVED, source, id)
    born, earlier = folder_identity.of(root), Project(as_first_released(root))
    is_parted = earlier.root not in (root, Project.containing(root).root)
    if is_parted and earlier.id not in decided and (born.seconds if born else 0) < upgraded_at(record):
        adopt(record, earlier.root)
        record.tie(Tie.EARLIER, id, earlier.id)


def _moved_from(record: ProjectRegistry, seen: Folder) -> set[str]:
    """The same folder by its birth. After a move to another disk: a folder that is gone, whose reflog goes on here."""
    known = grouping.folders(record, record.having("mark", seen.mark))
    found = {
        folder.project.id for folder in known if folder.mark == seen.mark or not os.path.isdir(folder.root)
    }
    if not found and seen.git_dir and not seen.is_side:
        steps = checkout.steps(Path(seen.root, ".git"))
        sources = (record.folder(id) for step in steps for id in record.having("last_step", step))
        found = {folder.project.id for folder in sources if folder and not os.path.isdir(folder.root)}
    return found

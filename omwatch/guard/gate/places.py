"""Where a path lies: in the project, in a temp folder, or somewhere that must not be deleted."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from omwatch.guard.gate.marks import EVERYTHING, FRESH, NAMES, OPAQUE, has
from omwatch.guard.gate.scope import MAX_PATH, Scope, Trial
from omwatch.guard.gate.verdict import (
    DELETE_HISTORY,
    DELETE_OUTSIDE,
    DELETE_PROJECT,
    ORDINARY,
    UNKNOWN_TARGET,
    Verdict,
)

TEMP = ("/tmp", "/var/tmp", "/dev/shm")
WILD = "*?[" + NAMES + OPAQUE
ALL = re.compile(rf"[*?{EVERYTHING}]*[*{EVERYTHING}]\??|\*\.\*|\.\*|\.(\[[!^]\.\]|\?\??)\*|\{{\}}")
Parts = tuple[str, ...]


def resolve(word: str, scope: Scope, *, follow: bool = True) -> Parts:
    """Symlinks are resolved up to the first part that is not literal."""
    scope.trial.check_time()
    path = scope.path(word)
    for link, target in scope.trial.links.items():
        tidy = os.path.normpath(path) + "/" * (follow or path.endswith("/"))
        path = target + tidy[len(link) :] if tidy.startswith(link + "/") else path
    parts = path.split("/")
    literal = next((index for index, part in enumerate(parts) if has(part, WILD)), len(parts))
    # Deleting a link removes only the link, unless a slash follows it.
    if literal == len(parts) and not follow and parts[-1] not in ("", ".", ".."):
        literal -= 1
    known = os.path.realpath("/".join(parts[:literal]) or "/")
    return _parts(os.path.normpath(os.path.join(known, *parts[literal:])))


def deleting(word: str, scope: Scope, *, follow: bool = False) -> Verdict:
    """The verdict on deleting this path and everything below it."""
    if not word:
        return ORDINARY
    path = scope.path(word)
    if has(word[0] + path[0], OPAQUE) or len(path) > MAX_PATH:
        return UNKNOWN_TARGET
    parts, project = resolve(word, scope, follow=follow), _parts(scope.trial.project)
    if has(path, OPAQUE):
        known = parts[: next((index for index, part in enumerate(parts) if has(part, OPAQUE)), len(parts))]
        near = _within(known, project) or _within(project, known) or _temporary(parts, scope.trial)
        return UNKNOWN_TARGET if near else DELETE_OUTSIDE
    if not _within(parts, project):
        return ORDINARY if _temporary(parts, scope.trial) else DELETE_OUTSIDE
    below = parts[len(project) :]
    if all(ALL.fullmatch(part) for part in below):
        return DELETE_PROJECT
    return DELETE_HISTORY if below[0] == ".git" and all(map(ALL.fullmatch, below[1:])) else ORDINARY


def _parts(path: str) -> Parts:
    return PurePosixPath(path).parts[1:]


def _within(path: Parts, folder: Parts) -> bool:
    return path[: len(folder)] == folder


def _temporary(path: Parts, trial: Trial) -> bool:
    if any(FRESH in part for part in path):
        return True
    own = os.environ.get("TMPDIR", "")
    for root in (_parts(os.path.realpath(each)) for each in ((*TEMP, own) if own else TEMP)):
        if root and _within(path, root) and len(path) > len(root):
            pattern = re.sub(f"[{NAMES}{OPAQUE}]", "*", path[len(root)])
            project, home = _parts(trial.project), _parts(trial.home)
            tops = [each[len(root)] for each in (project, home) if _within(each[:-1], root)]
            held = any(fnmatchcase(top, pattern) for top in tops)
            if not (held or project[:-1] == root or ALL.fullmatch(path[len(root)])):
                return True
    return False

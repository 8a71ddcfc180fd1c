"""Where a path lies: in the project, in a temp folder, or somewhere that must not be deleted."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from omwatch.guard.gate.marks import EVERYTHING, FOUND, FRESH, NAMES, OPAQUE, has
from omwatch.guard.gate.scope import MAX_PATH, Judgement, Scope
from omwatch.guard.gate.verdict import (
    DELETE_HISTORY,
    DELETE_IN_HOME,
    DELETE_OUTSIDE,
    DELETE_PROJECT,
    ORDINARY,
    UNKNOWN_TARGET,
    Verdict,
)

TEMP = ("/tmp", "/var/tmp", "/dev/shm")
WILD = "*?[" + NAMES + OPAQUE
ALL = re.compile(rf"[*?{EVERYTHING}]*[*{EVERYTHING}]\??|\*\.\*|\.\*|\.(\[[!^]\.\]|\?\??)\*|\{{\}}")
REPOSITORIES = (".git", ".jj", ".bare")
# What Git cannot make again. Hooks, locks and the state of a rebase are not among them.
HISTORY = "objects refs logs reftable packed-refs head index modules worktrees lfs".split()
Parts = tuple[str, ...]


def resolve(word: str, scope: Scope, *, follow: bool = True) -> Parts:
    """Symlinks are resolved up to the first part that is not literal."""
    scope.judgement.check_time()
    path = scope.path(word)
    for link, target in scope.judgement.links.items():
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
    parts, project = resolve(word, scope, follow=follow), _parts(scope.judgement.project)
    if has(path, OPAQUE):
        known = parts[: next((index for index, part in enumerate(parts) if has(part, OPAQUE)), len(parts))]
        near = _within(known, project) or _within(project, known) or _temporary(parts, scope.judgement)
        return UNKNOWN_TARGET if near else DELETE_OUTSIDE
    inside = below(parts, scope.judgement.project)
    if inside is None or scope.judgement.project_holds_home:
        if _temporary(parts, scope.judgement):
            return ORDINARY
        # A session that began in the home may be at work on something deep in it. Only the user knows.
        own = below(parts, scope.judgement.home) if inside else None
        deep = own and not has(own[0], WILD) and not all(map(ALL.fullmatch, own[1:]))
        return DELETE_IN_HOME if deep else DELETE_OUTSIDE
    if all(map(ALL.fullmatch, inside)):
        return DELETE_PROJECT
    return DELETE_HISTORY if is_history(inside) else ORDINARY


def below(path: Parts, folder: str) -> Parts | None:
    """The rest of the path, if it lies at or under the folder."""
    top = _parts(folder)
    return path[len(top) :] if _within(path, top) else None


def is_history(inside: Parts) -> bool:
    """Whether this path, taken from the project's root, holds a repository's history. Case may not count."""
    inside = tuple(part.lower() for part in inside)
    if inside[-1].endswith(".lock"):
        return False
    for depth, part in enumerate(inside):
        # A shell's wildcard matches no leading dot, though find's does.
        pattern = part.removeprefix(FOUND)
        searched = part.startswith(FOUND) or (depth == 0 and part.startswith("."))
        names = [
            repository
            for repository in REPOSITORIES
            if part == repository or (searched and fnmatchcase(repository, pattern))
        ]
        if names:
            child = inside[depth + 1] if inside[depth + 1 :] else "*"
            child = "*" if has(child, NAMES) else child
            return ".jj" in names or any(fnmatchcase(pattern, child) for pattern in HISTORY)
    return False


def is_scratch(word: str, scope: Scope) -> bool:
    """Whether this path is known to lie in a temp folder, apart from the project."""
    path = scope.path(word)
    if has(path, OPAQUE) or len(path) > MAX_PATH:
        return False
    parts = resolve(word, scope)
    apart = scope.judgement.project_holds_home or below(parts, scope.judgement.project) is None
    return apart and _temporary(parts, scope.judgement)


def _parts(path: str) -> Parts:
    return PurePosixPath(path).parts[1:]


def _within(path: Parts, folder: Parts) -> bool:
    return path[: len(folder)] == folder


def _temporary(path: Parts, judgement: Judgement) -> bool:
    if any(FRESH in part for part in path):
        return True
    own = os.environ.get("TMPDIR", "")
    for root in (_parts(os.path.realpath(folder)) for folder in ((*TEMP, own) if own else TEMP)):
        if root and _within(path, root) and len(path) > len(root):
            pattern = re.sub(f"[{NAMES}{OPAQUE}]", "*", path[len(root)])
            project, home = _parts(judgement.project), _parts(judgement.home)
            tops = [parts[len(root)] for parts in (project, home) if _within(parts[:-1], root)]
            held = any(fnmatchcase(top, pattern) for top in tops)
            if not (held or project[:-1] == root or ALL.fullmatch(path[len(root)])):
                return True
    return False

"""Path patterns: `*` stays within a folder, `**` crosses folders, and a folder covers what is in it."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase


def covers(pattern: str, path: str) -> bool:
    parts = path.split("/")
    reached = {0}
    for step in pattern.split("/"):
        if step == "**":
            reached = set(range(min(reached), len(parts) + 1))
        elif step not in ("", "."):
            reached = {at + 1 for at in reached if at < len(parts) and _fits(step, parts[at])}
        if not reached:
            return False
    return True


def any_covers(patterns: Iterable[str], path: str) -> bool:
    return any(covers(pattern, path) for pattern in patterns)


def floating(pattern: str) -> str:
    """Make a pattern apply in every folder if it has no slash before its end, as .gitignore does."""
    return pattern if "/" in pattern.rstrip("/") else f"**/{pattern}"


def _fits(step: str, name: str) -> bool:
    # Web frameworks name folders like `[id]`.
    return step == name or fnmatchcase(name, step)

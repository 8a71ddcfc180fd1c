"""The patterns with which Pi's settings choose among a package's or a folder's extensions."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

OVERRIDES = ("!", "+", "-")


def is_pattern(entry: str) -> bool:
    return entry.startswith(OVERRIDES) or "*" in entry or "?" in entry


def passes(patterns: list[str], file: Path, root: Path) -> bool:
    """`-path` outranks `+path`, then `!glob`, then the plain globs. With none of those, all is included."""
    signs = {_sign(pattern) for pattern in patterns if _applies(pattern, file, root)}
    included = "" in signs or all(map(_sign, patterns))
    return "-" not in signs and ("+" in signs or (included and "!" not in signs))


def last_word_includes(patterns: list[str], file: Path, root: Path) -> bool:
    signs = [_sign(pattern) for pattern in patterns if _applies(pattern, file, root)]
    return bool(signs) and signs[-1] in ("", "+")


def _sign(pattern: str) -> str:
    return pattern[0] if pattern.startswith(OVERRIDES) else ""


def _applies(pattern: str, file: Path, root: Path) -> bool:
    sign = _sign(pattern)
    target, paths = os.path.expanduser(pattern[len(sign) :]), [os.path.relpath(file, root), str(file)]
    if sign in ("+", "-"):
        return target.removeprefix("./") in paths
    globs = [variant.split("/") for variant in _expand_braces(target)]
    return any(_matches(glob, path.split("/")) for glob in globs for path in [*paths, file.name])


def _expand_braces(glob: str) -> list[str]:
    if (group := re.search(r"\{([^{}]*,[^{}]*)\}", glob)) is None:
        return [glob]
    before, after = glob[: group.start()], glob[group.end() :]
    return [variant for choice in group[1].split(",") for variant in _expand_braces(before + choice + after)]


def _matches(glob: list[str], path: list[str]) -> bool:
    """`PurePath.full_match` does this from Python 3.13."""
    if not glob or not path:
        return not glob and not path
    if glob[0] == "**":
        return len(glob) == 1 or any(_matches(glob[1:], path[skip:]) for skip in range(len(path)))
    return fnmatchcase(path[0], glob[0]) and _matches(glob[1:], path[1:])

"""Each declared area needs an owner, in the project file or in CODEOWNERS."""

from __future__ import annotations

from collections.abc import Iterator

from omwatch.guard.checks import globs
from omwatch.guard.checks.declaration import FILE, Declaration
from omwatch.guard.checks.project import Checkout
from omwatch.guard.checks.results import Check, Violation, not_applicable, verdict
from omwatch.system.text import count

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")


def check(project: Checkout, declared: Declaration) -> Check:
    if not declared.areas:
        return not_applicable("owners", "no areas are declared")
    rules = list(_rules(next(filter(None, map(project.read, _PLACES)), "")))
    findings = []
    for area in declared.areas:
        files = [file for file in project.files if globs.covers(area.path, file)]
        if not files:
            message = f"Correct the area {area.path}: it matches no file."
        elif not area.owners and (
            orphan := next((file for file in files if not _is_owned(file, rules)), None)
        ):
            message = f"Give {area.path} an owner, here or in CODEOWNERS: {orphan} has none."
        else:
            continue
        findings.append(Violation(message, FILE, declared.line_of(area.path)))
    return verdict("owners", findings, f"{count(len(declared.areas), 'area')} with owners")


def _rules(content: str) -> Iterator[tuple[str, bool]]:
    section_is_owned = False
    for line in content.split("\n"):
        words = line.replace("\\ ", "\0").partition("#")[0].split()
        if words and words[0].startswith(("[", "^[")):
            # A GitLab section can name the default owners of its rules.
            section_is_owned = "@" in line
        elif words:
            is_owned = section_is_owned or any("@" in word for word in words[1:])
            yield globs.floating(words[0].replace("\0", " ")), is_owned


def _is_owned(file: str, rules: list[tuple[str, bool]]) -> bool:
    for pattern, is_owned in reversed(rules):
        # In CODEOWNERS, `docs/*` stops at the folder's own files.
        too_deep = pattern.endswith("/*") and "**" not in pattern and globs.covers(f"{pattern}/*", file)
        if globs.covers(pattern, file) and not too_deep:
            return is_owned
    return False

"""Code in one part of a project must not import what the project file denies it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from omwatch.guard.checks import globs, imports
from omwatch.guard.checks.declaration import FILE, Boundary, Declaration
from omwatch.guard.checks.project import Checkout
from omwatch.guard.checks.results import Check, Violation, not_applicable, verdict
from omwatch.system.text import count


def check(project: Checkout, declared: Declaration) -> Check:
    if not declared.boundaries:
        return not_applicable("boundaries", "no import boundaries are declared")
    sources = [file for file in project.files if file.endswith(imports.SUFFIXES)]
    findings = []
    for boundary in declared.boundaries:
        files = [file for file in sources if globs.covers(boundary.source, file)]
        if not files:
            message = f"Correct the boundary from {boundary.source}: that path holds no source file."
            findings.append(Violation(message, FILE, declared.line_of(boundary.source)))
        for file in files:
            findings += _crossings(project, file, boundary)
    return verdict(
        "boundaries", findings, f"{count(len(declared.boundaries), 'boundary', 'boundaries')} kept"
    )


def _crossings(project: Checkout, file: str, boundary: Boundary) -> Iterator[Violation]:
    try:
        found = imports.read(project, file, project.read(file) or "")
    except SyntaxError as error:
        yield Violation(f"The imports cannot be checked: {error.msg}.", file, error.lineno)
        return
    for imported in sorted(found, key=lambda imported: imported.line):
        denied = next((rule for rule in boundary.deny if _matches(rule, imported, file)), None)
        if denied and not any(_matches(rule, imported, file) for rule in boundary.allow):
            yield Violation(f"{boundary.source} must not import {denied}.", file, imported.line)


def _matches(rule: str, found: imports.Import, file: str) -> bool:
    suffix = posixpath.splitext(file)[1]
    if found.path:
        stem = posixpath.splitext(rule)[0] if rule.endswith(imports.SUFFIXES) else rule
        if globs.covers(stem, found.path):
            return True
        if suffix in (".py", ".pyi") and "/" not in rule and "." in stem:
            # A dotted module name must also catch the relative way to write it.
            return globs.covers(f"**/{stem.replace('.', '/')}", found.path)
    if suffix == ".rs":
        return globs.covers(rule.replace("::", "/").replace("-", "_"), found.name.replace("::", "/"))
    if suffix in (".py", ".pyi"):
        return not found.name.startswith(".") and globs.covers(
            rule.replace(".", "/"), found.name.replace(".", "/")
        )
    return globs.covers(rule.removeprefix("node:"), found.name)

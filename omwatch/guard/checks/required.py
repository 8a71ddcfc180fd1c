"""Files that a project must have."""

from __future__ import annotations

from omwatch.guard.checks import globs
from omwatch.guard.checks.declaration import FILE, Declaration
from omwatch.guard.checks.project import Checkout
from omwatch.guard.checks.results import Check, Violation, not_applicable, verdict

_MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml")


def check(project: Checkout, declared: Declaration) -> Check:
    findings = [
        Violation(f"Add {pattern}: it is required.", FILE, declared.line_of(pattern))
        for pattern in declared.required
        if not project.locate(pattern)
        and not any(globs.covers(pattern, file) and project.locate(file) for file in project.files)
    ]
    is_package = any(project.locate(name) for name in _MANIFESTS)
    if not is_package and not declared.required:
        return not_applicable("required-files", "no files are declared, and the root has no manifest")
    readmes = ("readme*", "docs/readme*", ".github/readme*")
    if is_package and not any(globs.any_covers(readmes, file.lower()) for file in project.files):
        findings.append(Violation("Add a README.", "README.md"))
    return verdict("required-files", findings, "all are present")

"""Files that describe the same package must give the same version."""

from __future__ import annotations

import posixpath
import re

from omwatch.guard.checks.declaration import Declaration
from omwatch.guard.checks.packages import Package, Statement, Survey
from omwatch.guard.checks.project import Checkout
from omwatch.guard.checks.results import Check, Violation, not_applicable, verdict
from omwatch.system.text import count

# Tools that take the version from a tag leave one of these in the manifest.
_PLACEHOLDER = re.compile(r"0\.0\.0(?:-[a-z-]+)?|0")


def check(project: Checkout, declared: Declaration) -> Check:
    survey = Survey(project)
    groups = [group for group in _groups(project, list(survey.packages())) if len(group) > 1]
    findings = survey.faults()
    if not groups and not findings:
        return not_applicable("versions", "no version is stated in more than one place")
    for first, *others in groups:
        findings += [
            Violation(
                f"Version {other.version} differs from {first.version} in {first.file}.",
                other.file,
                other.line,
            )
            for other in others
            if _canonical(other.version) != _canonical(first.version)
        ]
    return verdict("versions", findings, f"versions agree for {count(len(groups), 'package')}")


def _groups(project: Checkout, packages: list[Package]) -> list[list[Statement]]:
    groups: dict[tuple[str, str], list[Statement]] = {}
    for package in packages:
        if not package.statements or _PLACEHOLDER.fullmatch(package.statements[0].version):
            continue
        others = ("pyproject.toml", "Cargo.toml", "go.mod")
        if package.private and any(project.locate(posixpath.join(package.folder, name)) for name in others):
            # Beside another language's manifest, a private package.json only holds tools.
            key = (posixpath.join(package.folder, "package.json"), "")
        else:
            key = (package.folder, re.sub(r"[-_.]+", "-", package.name.lower()))
        groups.setdefault(key, []).extend(package.statements)
    for file in project.manifests("VERSION") + project.manifests("VERSION.txt"):
        beside = [group for (folder, _), group in groups.items() if folder == posixpath.dirname(file)]
        if beside and (stated := _version_file(project, file)):
            # Among several packages, the file describes the one that it agrees with.
            agreeing = (
                group for group in beside if _canonical(group[0].version) == _canonical(stated.version)
            )
            next(agreeing, beside[0]).append(stated)
    return list(groups.values())


def _version_file(project: Checkout, file: str) -> Statement | None:
    for number, line in enumerate((project.read(file) or "").split("\n"), 1):
        if re.fullmatch(r"[vV]?\d[\w.+-]*", line.strip()):
            return Statement(line.strip(), file, number)
    return None


def _canonical(version: str) -> list[str]:
    """One spelling for Python's 1.2.0b1 and semver's v1.2.0-beta.1."""
    release = version.lower().removeprefix("v").partition("+")[0]
    release = re.sub(r"^(\d+\.\d+)(?![.\d])", r"\1.0", release)
    return re.findall(r"\d+|[a-z]+", release.replace("alpha", "a").replace("beta", "b"))

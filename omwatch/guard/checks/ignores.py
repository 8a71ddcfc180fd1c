"""What a project generates must be ignored, and not tracked."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from omwatch.guard.checks import git, globs, manifests
from omwatch.guard.checks.declaration import Declaration
from omwatch.guard.checks.project import Checkout
from omwatch.guard.checks.results import Check, Violation, not_applicable, verdict
from omwatch.system.text import count

_NAME = "ignore-rules"
_NEVER_TRACKED = ("__pycache__", "*.pyc", ".venv", "node_modules", ".env.local")
_FIXTURES = ("**/fixtures", "**/__fixtures__", "**/testdata")


def check(project: Checkout, declared: Declaration) -> Check:
    if project.tracked is None:
        return not_applicable(_NAME, "git does not track this folder")
    probes = {_probe(project, sample): path for path, sample in _expected(project, declared)}
    ignored = git.ignored(project.root, probes)
    if ignored is None:
        return verdict(_NAME, [Violation("git check-ignore failed; run `git status` to see why.")], "")
    findings = [
        Violation(f"Add {path} to .gitignore.", ".gitignore")
        for probe, path in probes.items()
        if probe not in ignored
    ]
    findings += _tracked(project.tracked, [*declared.ignored, *(f"/{path}" for path in _targets(project))])
    if not probes and not findings:
        return not_applicable(_NAME, "nothing here needs ignoring")
    return verdict(_NAME, findings, f"{count(len(probes), 'path')} ignored, and not tracked")


def _expected(project: Checkout, declared: Declaration) -> Iterator[tuple[str, str]]:
    """The expected ignore rules, each with a path that it would cover."""
    if any(project.manifests(name) for name in ("pyproject.toml", "setup.py", "requirements.txt")):
        module = next((file for file in project.files if file.endswith(".py")), None)
        if module:
            yield "__pycache__/", posixpath.join(posixpath.dirname(module), "__pycache__/x.cpython-311.pyc")
    for folder in (".venv", "venv"):
        if project.locate(f"{folder}/pyvenv.cfg"):
            yield f"{folder}/", f"{folder}/pyvenv.cfg"
    for file in _outermost(project, "package.json"):
        manifest = manifests.load(project, file)
        path = posixpath.join(posixpath.dirname(file), "node_modules")
        if project.locate(path) or any(map(manifest.get, ("dependencies", "devDependencies", "workspaces"))):
            yield f"{path}/", f"{path}/x"
    yield from ((path, f"{path}debug/x") for path in _targets(project))
    # A tracked .env is often a file of defaults, and the secrets check reads it.
    for name in (".env", ".env.local"):
        if (project.root / name).is_file() and name not in (project.tracked or ()):
            yield name, name
    for pattern in declared.ignored:
        sample = re.sub(r"\*+|\?", "x", re.sub(r"\[(\w)[^]]*\]", r"\1", pattern))
        # A path below the name is covered by both `dist` and `dist/`, and by `*.log` too.
        yield pattern, sample if (project.root / sample).is_file() else posixpath.join(sample, "x")


def _probe(project: Checkout, sample: str) -> str:
    """git refuses to judge a path beyond a symlink, so the link itself is asked about."""
    links = (folder for folder in manifests.folders_above(sample) if (project.root / folder).is_symlink())
    return min(links, key=len, default=sample)


def _targets(project: Checkout) -> list[str]:
    return [posixpath.join(posixpath.dirname(file), "target/") for file in _outermost(project, "Cargo.toml")]


def _outermost(project: Checkout, name: str) -> list[str]:
    """A workspace's members build into the workspace's folder."""
    files = project.manifests(name)
    folders = set(map(posixpath.dirname, files))
    return [file for file in files if len(folders.intersection(manifests.folders_above(file))) == 1]


def _tracked(files: list[str], patterns: list[str]) -> Iterator[Violation]:
    for pattern in (*_NEVER_TRACKED, *patterns):
        covered = [file for file in files if globs.covers(globs.floating(pattern), file)]
        if pattern in _NEVER_TRACKED:
            covered = [file for file in covered if not globs.any_covers(_FIXTURES, file)]
        if covered:
            what = f"{pattern.lstrip('/')} ({count(len(covered), 'file')})"
            yield Violation(f"Stop tracking {what} with `git rm -r --cached`.", covered[0])

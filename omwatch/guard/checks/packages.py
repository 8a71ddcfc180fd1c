"""The packages in a project, and each place that states one's version."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from omwatch.guard.checks import manifests
from omwatch.guard.checks.manifests import PackageManifest
from omwatch.guard.checks.project import Checkout, line_at
from omwatch.guard.checks.results import Violation

_TOML_VERSION = r"^[ \t]*version\b"
_JSON_VERSION = r'"version"(?=\s*:)'
_DUNDER = re.compile(
    r"""^__version__ *(?::[^=\n]+)?= *(?:version *= *)?["'](\d[^"'\n]*)["'] *(?:#|$)""", re.M
)
_VERSION_MODULES = (".py", "/__init__.py", "/__about__.py", "/__version__.py", "/_version.py", "/version.py")


@dataclass(frozen=True)
class Statement:
    version: str
    file: str
    line: int | None


@dataclass(frozen=True)
class Package:
    folder: str
    name: str
    statements: tuple[Statement, ...]
    private: bool = False


class Survey:
    """Parses each manifest once, since a workspace's members share a lock file."""

    def __init__(self, project: Checkout) -> None:
        self._project = project
        self._loaded: dict[str, PackageManifest] = {}

    def packages(self) -> Iterator[Package]:
        readers = {"pyproject.toml": self._python, "Cargo.toml": self._rust, "package.json": self._node}
        for name, read in readers.items():
            for file in self._project.manifests(name):
                yield read(self._load(file), posixpath.dirname(file))

    def faults(self) -> list[Violation]:
        return [manifest.fault for manifest in self._loaded.values() if manifest.fault]

    def _load(self, file: str | None) -> PackageManifest:
        if file is None:
            return PackageManifest("")
        if file not in self._loaded:
            self._loaded[file] = manifests.load(self._project, file)
        return self._loaded[file]

    def _python(self, manifest: PackageManifest, folder: str) -> Package:
        table = ("project",) if manifest.word("project", "name") else ("tool", "poetry")
        name = manifest.word(*table, "name")
        found = _stated(manifest, (*table, "version"), rf"^\s*\[{'.'.join(table)}\]", _TOML_VERSION)
        module = re.sub(r"[-.]", "_", name.lower())
        files = [f"{base}{module}{end}" for base in ("", "src/") for end in _VERSION_MODULES if module]
        for path in dict.fromkeys([manifest.word("tool", "hatch", "version", "path"), *files]):
            file = posixpath.normpath(posixpath.join(folder, path))
            content = self._project.read(file) or ""
            if dunder := _DUNDER.search(content):
                found.append(Statement(dunder[1], file, line_at(content, dunder.start())))
        return Package(folder, name, tuple(found))

    def _node(self, manifest: PackageManifest, folder: str) -> Package:
        found = _stated(manifest, ("version",), _JSON_VERSION)
        lock = self._load(
            manifests.closest(self._project, manifest.file, "npm-shrinkwrap.json", "package-lock.json")
        )
        member = folder.removeprefix(posixpath.dirname(lock.file)).lstrip("/")
        if found:
            found += [] if member else _stated(lock, ("version",), _JSON_VERSION)
            found += _stated(lock, ("packages", member, "version"), f'"{re.escape(member)}":', _JSON_VERSION)
        return Package(folder, manifest.word("name"), tuple(found), manifest.get("private") is True)

    def _rust(self, manifest: PackageManifest, folder: str) -> Package:
        name = manifest.word("package", "name")
        found = _stated(manifest, ("package", "version"), r"^\s*\[package\]", _TOML_VERSION)
        above = (
            self._load(posixpath.join(up, "Cargo.toml")) for up in manifests.folders_above(manifest.file)
        )
        workspace = next((parent for parent in above if parent.get("workspace") is not None), manifest)
        if manifest.get("package", "version", "workspace"):
            keys = ("workspace", "package", "version")
            found = _stated(workspace, keys, r"^\s*\[workspace\.package\]", _TOML_VERSION)
        lock = self._load(manifests.closest(self._project, manifest.file, "Cargo.lock"))
        entries = lock.get("package")
        for entry in entries if found and isinstance(entries, list) else ():
            # An entry with a source is a published namesake.
            if isinstance(entry, dict) and entry.get("name") == name and "source" not in entry:
                version = str(entry.get("version"))
                line = lock.line_of(rf'^name = "{re.escape(name)}"\nversion = "{re.escape(version)}"')
                found.append(Statement(version, lock.file, line))
        return Package(folder, name, tuple(found))


def _stated(manifest: PackageManifest, keys: tuple[str, ...], *place: str) -> list[Statement]:
    version = manifest.word(*keys)
    return [Statement(version, manifest.file, manifest.line_of(*place))] if version else []

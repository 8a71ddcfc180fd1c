"""Oh-My-Pi's copies of the extension. Each names, as `serves`, the agent directory whose archive it uses."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from omwatch.errors import OmwatchError, Refused
from omwatch.install import extension
from omwatch.paths import SERVES, Paths, shorten
from omwatch.system import manifest

PART = "omp"
"""The part's name, and the manifest's key for the agent directories that have a copy of the extension."""
_REINSTALL = "Run `omwatch install`."


def wanted(paths: Paths, parts: Collection[str]) -> list[Paths]:
    """Oh-My-Pi's agent directories that are to have a copy. In one that it shares with Pi, it loads Pi's."""
    if PART not in parts:
        return []
    # This differs from `paths.agent` only where omwatch has been told that it is Oh-My-Pi's.
    named = [os.path.expanduser(folder) for folder in [os.environ.get("PI_CODING_AGENT_DIR")] if folder]
    earlier = filter(os.path.isdir, manifest.strings(paths, PART))
    return _others(paths, [*_usual_folders(), *named, *earlier])


def facts(paths: Paths, parts: Collection[str]) -> dict[str, list[str]]:
    """For Pi's manifest, so that a shell with other variables finds the copies too."""
    return {PART: [str(host.agent) for host in wanted(paths, parts)]} if PART in parts else {}


def refuse_conflicts(paths: Paths, parts: Collection[str]) -> None:
    for host in wanted(paths, parts):
        if extension.is_foreign(host):
            cause = f"{host.extension} exists and was not made by `omwatch install`."
            raise Refused("foreign_extension", cause, "Move it away, or use --force to write over it.")
        if (other := _served_by(host)) not in (None, str(paths.agent)):
            cause = f"Oh-My-Pi's copy in {host.extension} uses the archive of {other}."
            raise Refused("omp_taken", cause, f"Use --force to have it use that of {paths.agent}.")


def install(paths: Paths, parts: Collection[str]) -> list[Path]:
    """Returns the files written."""
    serves = {SERVES: str(paths.agent)}
    return [file for host in wanted(paths, parts) for file in extension.install(host, parts, serves)]


def uninstall(paths: Paths) -> list[Path]:
    """Returns the files removed. A copy that serves another agent directory is left."""
    hosts = _others(paths, [*_usual_folders(), *manifest.strings(paths, PART)])
    ours = [host for host in hosts if _served_by(host) == str(paths.agent)]
    return [file for host in ours for file in extension.uninstall(host)]


def check(paths: Paths) -> list[Path]:
    """Returns the folders of the copies. Raises if one is not as `install` would write it."""
    installed, hosts = manifest.read(paths), wanted(paths, manifest.parts(paths))
    for host in hosts:
        copy, place = manifest.read(host), shorten(host.extension)
        if not copy:
            raise OmwatchError("omp_copy", f"There is no copy in {place}.", _REINSTALL)
        if (other := _served_by(host)) != str(paths.agent):
            cause = f"The copy in {place} uses the archive of {other}."
            raise OmwatchError("omp_copy", cause, "Run `omwatch install` with --force, or --without omp.")
        if any(copy.get(key) != installed.get(key) for key in ("version", "command", "parts")):
            raise OmwatchError("omp_copy", f"The copy in {place} is of another installation.", _REINSTALL)
        if outdated := extension.outdated_files(host):
            cause = f"Missing or changed in {place}: {', '.join(outdated)}."
            raise OmwatchError("omp_copy", cause, _REINSTALL)
    return [host.extension for host in hosts]


def has_plugin(package: Path) -> bool:
    """Whether `omp install` has the package in this folder. It links to a path, and unpacks any other source."""
    roots = [_root(), *(Path(folder, "omp") for folder in [os.environ.get("XDG_DATA_HOME")] if folder)]
    profiles = [path for root in roots for path in root.glob("profiles/*")]
    places = (path / "plugins/node_modules/omwatch" for path in (*roots, *profiles))
    return os.path.realpath(package) in map(os.path.realpath, filter(os.path.lexists, places))


def _served_by(host: Paths) -> str | None:
    """Without `serves`, it is an installation of its own."""
    copy = manifest.read(host)
    return str(copy.get(SERVES, host.agent)) if copy else None


def _root() -> Path:
    return Path(f"{Path.home()}/{os.environ.get('PI_CONFIG_DIR') or '.omp'}")


def _usual_folders() -> list[Path]:
    return [_root() / "agent", *sorted(_root().glob("profiles/*/agent"))]


def _others(paths: Paths, folders: list[str | Path]) -> list[Paths]:
    real = dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders)
    return [Paths(path) for path in real if path != paths.agent]

"""Installing and uninstalling. Neither touches the archive, the notes or the config."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from omwatch import __version__, config, manifest, pi_settings
from omwatch.errors import Refused
from omwatch.paths import Paths, write_atomically
from omwatch.service import agents_md, control, extension, model, supervisors
from omwatch.text import read_json


@dataclass(frozen=True)
class Installation:
    parts: list[str]
    service: str | None
    """The service manager's name; None if the daemon is detached, or was not started."""
    pid: int | None


@dataclass(frozen=True)
class Choices:
    add: Collection[str] = ()
    remove: Collection[str] = ()
    """Parts that are in neither stay as they were."""
    model: Path | None = None
    agents_md: bool = False
    service: bool = True
    force: bool = False


def install(paths: Paths, project: Path, choices: Choices, on_write: Callable[[Path], None]) -> Installation:
    config.load(paths.config)
    if not choices.force:
        _refuse_conflicts(paths, project)
    parts = sorted({*manifest.parts(paths), *choices.add} - {*choices.remove})
    for file in model.install(paths, choices.model) if "semantic" in choices.add else ():
        on_write(file)
    if choices.agents_md or agents_md.has_rule(paths):
        on_write(agents_md.write_rule(paths))
    for file in extension.install(paths, parts):
        on_write(file)
    if not choices.service:
        paths.stop_marker.unlink(missing_ok=True)
        if read_json(paths.endpoint).get("version", __version__) != __version__:
            control.stop(paths)  # Pi starts the new version when it needs it
        return Installation(parts, None, None)
    control.stop(paths)  # it may be running the version that was just replaced
    supervisor = supervisors.for_platform(paths)
    if not supervisor.available():
        return Installation(parts, None, control.start(paths))
    supervisor.file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(supervisor.file, supervisor.definition(), 0o644)
    on_write(supervisor.file)
    supervisor.enable()
    return Installation(parts, supervisor.name, control.start(paths))


def _refuse_conflicts(paths: Paths, project: Path) -> None:
    if conflict := pi_settings.bridge_conflict(paths.agent, project):
        raise Refused(conflict.code, conflict.cause, f"Use --force to install anyway. {conflict.fix}")
    if extension.is_foreign(paths):
        cause = f"{paths.extension} exists and was not made by `omwatch install`."
        raise Refused("foreign_extension", cause, "Move it away, or use --force to write over it.")


def uninstall(paths: Paths) -> list[Path]:
    """Returns the files that were removed, or that lost our part."""
    removed = extension.uninstall(paths)  # first, so that no running Pi starts the daemon again
    if agents_md.has_rule(paths):
        agents_md.remove_rule(paths)
        removed.append(agents_md.path(paths))
    control.stop(paths)
    supervisor = supervisors.for_platform(paths)
    if supervisor.file.exists():
        supervisor.disable()
        removed.append(supervisor.file)
    for marker in (paths.stop_marker, paths.state / "omwatch.autostart"):
        marker.unlink(missing_ok=True)
    return removed

"""Installing and uninstalling. Neither touches the archive, the notes or the config."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from omwatch import __version__, config, pi_settings
from omwatch.errors import Refused
from omwatch.paths import Paths, write_atomically
from omwatch.service import control, extension, supervisors


@dataclass(frozen=True)
class Installation:
    service: str | None
    """The service manager's name; None if the daemon is detached, or was not started."""
    pid: int | None


def install(
    paths: Paths, project: Path, with_service: bool, force: bool, on_write: Callable[[Path], None]
) -> Installation:
    config.load(paths.config)
    if not force:
        _refuse_conflicts(paths, project)
    for file in extension.install(paths, ()):
        on_write(file)
    if not with_service:
        if pi_settings.read(paths.endpoint).get("version", __version__) != __version__:
            control.stop(paths)  # Pi starts the new version when it needs it
        return Installation(None, None)
    control.stop(paths)  # it may be running the version that was just replaced
    supervisor = supervisors.for_platform(paths)
    if not supervisor.available():
        return Installation(None, control.start(paths))
    supervisor.file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(supervisor.file, supervisor.definition(), 0o644)
    on_write(supervisor.file)
    supervisor.enable()
    return Installation(supervisor.name, control.start(paths))


def _refuse_conflicts(paths: Paths, project: Path) -> None:
    if conflict := pi_settings.bridge_conflict(paths.agent, project):
        raise Refused(conflict.code, conflict.cause, f"Use --force to install anyway. {conflict.fix}")
    if extension.is_foreign(paths):
        cause = f"{extension.folder(paths)} exists and was not made by `omwatch install`."
        raise Refused("foreign_extension", cause, "Move it away, or use --force to write over it.")


def uninstall(paths: Paths) -> list[Path]:
    """Returns the files removed."""
    removed = extension.uninstall(paths)  # first, so that no running Pi starts the daemon again
    control.stop(paths)
    supervisor = supervisors.for_platform(paths)
    if supervisor.file.exists():
        supervisor.disable()
        removed.append(supervisor.file)
    for marker in (paths.stop_marker, paths.state / "omwatch.autostart"):
        marker.unlink(missing_ok=True)
    return removed

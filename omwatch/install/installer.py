"""Installing and uninstalling. Neither touches the archive, the notes or the config."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from omwatch import client
from omwatch.errors import OmwatchError, Refused
from omwatch.install import (
    agents_md,
    bridge,
    control,
    extension,
    hooks,
    locations,
    model,
    offers,
    omp,
    package,
    registration,
    supervisors,
)
from omwatch.install.supervisors import Supervisor
from omwatch.notes import core_marker
from omwatch.operations.core import version
from omwatch.paths import Paths, shorten, write_atomically
from omwatch.render import keeping
from omwatch.system import environment, last_config, launcher, manifest, pi_settings
from omwatch.system.policy import Policy, refuse_laxer_config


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
    service: bool | None = None
    force: bool = False
    offered: Collection[str] = ()
    allows_search: bool = False


@dataclass(frozen=True)
class Listener:
    """Callbacks for each step as it happens, so that what was reported is true even if a later step fails."""

    announce_first_read: Callable[[], bool]
    """May raise, to stop before anything is changed. Returns whether it said anything."""
    wrote: Callable[[Path], None]
    say: Callable[[str], None]


def install(paths: Paths, project: Path, choices: Choices, listener: Listener) -> Installation:
    settings, supervisor = last_config.load(paths), supervisors.for_platform(paths)
    # The Pi package gets a service only with --service, so a plain `omwatch install` from it sets up none.
    by_default = not launcher.private_folder() or bool(supervisors.written_by_install(supervisor))
    wants_service = by_default if choices.service is None else choices.service
    as_service = wants_service and supervisor.available()
    parts = sorted({*manifest.parts(paths), *choices.add} - {*choices.remove})
    if not choices.force:
        package.refuse_to_lose_extras(paths, parts)
        _refuse_conflicts(paths, project)
        omp.refuse_conflicts(paths, parts)
        refuse_laxer_config(paths, manifest.read(paths))
        if as_service:
            _refuse_foreign_service(supervisor)
    # Before the extension is there, since Pi can then start a daemon.
    told = listener.announce_first_read() or bool(manifest.read(paths).get(bridge.TOLD))
    earlier, policy = Policy.load(paths, settings), Policy.of(settings, parts)
    package.add_extras(parts)
    for file in model.install(paths, choices.model) if "semantic" in choices.add else ():
        listener.wrote(file)
    if choices.agents_md or agents_md.holders(paths):
        file, notices = agents_md.write_rule(paths)
        listener.wrote(file)
        for notice in notices:
            listener.say(notice)
    allows_search = choices.allows_search or bool(manifest.read(paths).get(hooks.ALLOWED))
    registration.follow(paths, parts, listener.say, allows_search)
    core_marker.refresh(paths, paths.store(settings.store))
    if omp.PART not in parts and omp.uninstall(paths):
        listener.say("Removed the extension from Oh-My-Pi.")
    facts: dict[str, object] = {
        "config": str(paths.config),
        bridge.TOLD: told,
        locations.KEY: environment.shared(),
        manifest.ON_DEMAND: not as_service,
        offers.KEY: sorted({*manifest.strings(paths, offers.KEY), *choices.offered, *choices.remove}),
        hooks.ALLOWED: allows_search and "claude" in parts,
    }
    written = extension.install(paths, parts, facts | omp.facts(paths, parts))
    for file in (*written, *omp.install(paths, parts), *locations.write_pointer(paths)):
        listener.wrote(file)
    listener.say(keeping.notice(policy, paths.config))
    replaces_package = package.folder_in(paths).exists() and not launcher.private_folder()
    pid: int | None
    if as_service:
        service, pid = _run_as_service(paths, supervisor, listener)
    elif choices.service is not False:
        control.stop(paths)
        service, pid = None, control.start(paths)
    else:
        restart = policy != earlier or replaces_package
        service, pid = None, _do_without_service(paths, supervisor, listener, restart)
    for folder in package.remove_environment(paths) if replaces_package else ():
        listener.say(f"Removed {shorten(folder)}: the Pi package stands down while this is installed.")
    return Installation(parts, service, pid)


def _run_as_service(paths: Paths, supervisor: Supervisor, listener: Listener) -> tuple[str | None, int]:
    # Only the folder is resolved: the file may be the manager's link to the earlier one.
    here = supervisor.file.parent.resolve() / supervisor.file.name
    if moved := [path for path in supervisors.written_by_install(supervisor) if path != here]:
        _remove_service(paths, supervisor, moved, listener)
    # The service is there before the daemon stops, so that a Pi which then starts one starts the service.
    supervisor.file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(supervisor.file, supervisor.definition(), 0o644)
    listener.wrote(supervisor.file)
    supervisor.enable()
    for _ in range(2):  # a detached start that was already under way can still win the lock
        control.stop(paths)
        pid = control.start(paths)
        if supervisor.pid() in (pid, None):
            return supervisor.name, pid
    return None, pid


def _do_without_service(
    paths: Paths, supervisor: Supervisor, listener: Listener, restart: bool
) -> int | None:
    """Starts no daemon, but one that was running is kept or replaced."""
    was_running = control.running_pid(paths) is not None
    if files := supervisors.written_by_install(supervisor):
        _remove_service(paths, supervisor, files, listener)
    elif was_running and (restart or not _is_current(paths)):
        control.stop(paths)
    paths.stop_marker.unlink(missing_ok=True)
    return control.start(paths) if was_running else None


def _remove_service(paths: Paths, supervisor: Supervisor, files: list[Path], listener: Listener) -> None:
    control.stop(paths)
    supervisor.remove(files)
    for file in files:
        listener.say(f"Removed the earlier service, {shorten(file)}.")


def _is_current(paths: Paths) -> bool:
    """Whether the running daemon has this installation's code, and keeps its files where this shell does."""
    try:
        report = client.request(paths, "status", 10.0)
    except OmwatchError:
        return False
    theirs, ours = report["daemon"]["environment"], environment.shared()
    # The agent directory is the same, or this would be another daemon, but it may be spelt differently.
    names = set(environment.PLACES) - {"PI_CODING_AGENT_DIR"}
    return (
        all(theirs.get(name) == ours.get(name) for name in names)
        and not any(problem["code"] in version.CODES for problem in report["problems"])
        and version.problem(paths) is None
    )


def _refuse_conflicts(paths: Paths, project: Path) -> None:
    if conflict := pi_settings.bridge_conflict(paths.agent, project):
        raise Refused(conflict.code, conflict.cause, f"Use --force to install anyway. {conflict.fix}")
    if extension.is_foreign(paths):
        cause = f"{paths.extension} exists and was not made by `omwatch install`."
        raise Refused("foreign_extension", cause, "Move it away, or use --force to write over it.")


def _refuse_foreign_service(supervisor: Supervisor) -> None:
    for file in set(supervisor.installed()) - set(supervisors.written_by_install(supervisor)):
        cause = f"{file} exists and was not made by `omwatch install`."
        fix = "Keep it with --no-service, or move it away, or use --force to write over it."
        raise Refused("foreign_service", cause, fix)


def uninstall(paths: Paths, say: Callable[[str], None] = print, by_the_daemon: bool = False) -> list[Path]:
    """Returns the files that were removed, or that lost our part. A daemon that does this is about to end."""
    registration.follow(paths, (), say)
    # Before the stop, so that no running agent starts the daemon again.
    removed = omp.uninstall(paths) + extension.uninstall(paths) + locations.remove_pointer(paths)
    for file in agents_md.holders(paths):
        agents_md.remove_rule(file)
        removed.append(file)
    if not by_the_daemon:
        control.stop(paths)
    supervisor = supervisors.for_platform(paths)
    if files := supervisors.written_by_install(supervisor):
        supervisor.remove(files)
        removed += files
    for marker in (paths.stop_marker, paths.state / "omwatch.autostart"):
        marker.unlink(missing_ok=True)
    return removed + package.remove_environment(paths)  # last, since this may be running from it

"""Checks of the installation. A warning is something to know; a failure is something to fix."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import apsw

from omwatch import __version__, client
from omwatch.daemon import discovery
from omwatch.errors import OmwatchError
from omwatch.install import bridge, control, extension, hooks, model, omp, registration, supervisors
from omwatch.leanctx.command import LeanContext
from omwatch.model.audience import Audience
from omwatch.notes import journal, snapshot
from omwatch.operations.core import version
from omwatch.paths import Paths, shorten
from omwatch.privacy import tombstones
from omwatch.protocol import Reply
from omwatch.repositories import grouping, linking
from omwatch.repositories.project import Project
from omwatch.sources import loader
from omwatch.store import database, integrity, ledgers, occurrences, projects
from omwatch.system import config, environment, git_program, last_config, manifest, pi_settings, text
from omwatch.system.launcher import runnable
from omwatch.system.policy import Policy
from omwatch.system.text import read_json

_PACKAGE_MARKERS = ("package.json", "Cargo.toml", "go.mod", "pyproject.toml")
_INOTIFY = Path("/proc/sys/fs/inotify")
_OLDEST_SQLITE = 3_051_003  # earlier ones can corrupt a WAL that one connection folds in while another writes
_NAMED = 5
_CHECKED_SEPARATELY = ("bridge_installed", "bad_config", "semantic")  # codes of the daemon's problems
_REINSTALL = "Run `omwatch install`."


@dataclass(frozen=True)
class Finding:
    result: Literal["ok", "warn", "fail"]
    detail: str
    fix: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "fix", runnable(self.fix))


@dataclass(frozen=True)
class Setup:
    """What every check is given to look at."""

    paths: Paths
    folder: Path
    audience: Audience
    settings: config.Config
    report: Reply | OmwatchError
    """The daemon's status, or why it gave none."""

    @property
    def project(self) -> Path:
        return Project.containing(self.folder).root


def examine(paths: Paths, folder: Path, audience: Audience, deep: bool) -> Iterator[tuple[str, Finding]]:
    settings = config.Config()
    try:
        settings = last_config.load(paths)
        yield (
            "config",
            Finding("ok", shorten(paths.config) if paths.config.exists() else "none; the defaults apply"),
        )
    except OmwatchError as error:
        yield "config", Finding("fail", error.cause, error.fix)
    report: Reply | OmwatchError
    try:
        report = client.request(paths, "status", 5.0)
    except OmwatchError as silence:
        report = silence
    setup = Setup(paths, folder, audience, settings, report)
    for name, check in (_CHECKS | _DEEP_CHECKS if deep else _CHECKS).items():
        try:
            yield name, check(setup)
        except Exception as error:
            explained = database.explain(error, paths.archive)
            yield name, Finding("fail", explained.cause, explained.fix)


def describe_installation(paths: Paths) -> dict[str, object]:
    """What `install` can change, as it is now, and what it would warn of first."""
    supervisor, installed = supervisors.for_platform(paths), manifest.parts(paths)
    return {
        "parts": {part: part in installed for part in manifest.PARTS},
        "service": bool(supervisors.written_by_install(supervisor)),
        "service_manager": supervisor.name if supervisor.available() else None,
        "bridge_warning": bridge.warning(paths),
    }


# Pi, the extension and the daemon


def _pi(setup: Setup) -> Finding:
    if found := shutil.which("pi"):
        return Finding("ok", f"{shorten(found)}, with its agent directory at {shorten(setup.paths.agent)}")
    if {*manifest.parts(setup.paths)} & {"omp", *manifest.AGENT_PARTS}:
        return Finding("ok", "not on the PATH; the other agents do not need it")
    return Finding(
        "warn", "`pi` is not on the PATH.", "Install it: npm install -g @earendil-works/pi-coding-agent"
    )


def _observational_memory(setup: Setup) -> Finding:
    if found := pi_settings.find(pi_settings.OBSERVATIONAL_MEMORY, setup.paths.agent, setup.project):
        return Finding("ok", found.source)
    # A fork has another name, and `pi -e` leaves none in the settings.
    if _archive_has_records(setup.paths):
        return Finding("ok", "not under its usual name, but the archive has its records")
    return Finding(
        "ok", "none seen. It is optional: pi install git:github.com/elpapi42/pi-observational-memory"
    )


def _archive_has_records(paths: Paths) -> bool:
    with contextlib.suppress(apsw.Error), _opened(paths) as db:
        return occurrences.any_stored(db)
    return False


def _bridge(setup: Setup) -> Finding:
    if conflict := pi_settings.bridge_conflict(setup.paths.agent, setup.project):
        raise conflict
    return Finding("ok", "not installed")


def _extension(setup: Setup) -> Finding:
    paths = setup.paths
    if not (installed := manifest.read(paths)):
        return Finding("warn", "Not installed, so Pi's lookups do not wait for the daemon.", _REINSTALL)
    if installed.get("version") != __version__:
        return Finding(
            "fail", f"Version {installed.get('version')}, but omwatch is {__version__}.", _REINSTALL
        )
    if installed.get("files") and (outdated := extension.outdated_files(paths)):
        return Finding("fail", f"Missing or changed: {', '.join(outdated)}.", _REINSTALL)
    if not (command := manifest.strings(paths, "command")):
        return Finding("fail", "It does not know how to start omwatch.", _REINSTALL)
    control.check_runs(command)
    where = f"in {shorten(paths.extension)}" if installed.get("files") else "from the Pi package"
    return Finding("ok", f"{__version__} {where}")


def _omp(setup: Setup) -> Finding:
    copies = ", ".join(map(shorten, omp.check(setup.paths)))
    return Finding("ok", f"the extension is in {copies}" if copies else "no copy of the extension")


def _service(setup: Setup) -> Finding:
    supervisor = supervisors.for_platform(setup.paths)
    if not supervisor.available():
        return Finding("ok", f"no {supervisor.name} for this user; the daemon runs detached")
    if not (files := supervisor.installed()):
        if manifest.read(setup.paths).get(manifest.ON_DEMAND):
            return Finding("ok", "none; Pi starts the daemon")
        return Finding("warn", "None, so the daemon does not start at login.", _REINSTALL)
    control.check_service(supervisor)
    return Finding("ok", shorten(files[0]))


def _daemon(setup: Setup) -> Finding:
    if error := version.problem(setup.paths):
        raise error
    if isinstance(report := setup.report, OmwatchError):
        if isinstance(report, client.NoDaemon) and manifest.may_be_idle(setup.paths):
            return Finding("ok", "idle; Pi starts it")
        raise report
    for problem in report["problems"]:
        if problem["code"] not in _CHECKED_SEPARATELY:
            return Finding("fail", problem["cause"], problem["fix"])
    return Finding("ok", f"running, pid {report['daemon']['pid']}")


# Lean Context


def _lean_ctx(setup: Setup) -> Finding:
    lean = LeanContext(lambda: setup.settings.lean_ctx)
    if not setup.settings.lean_ctx.enabled:
        return Finding("ok", "turned off in the config")
    if (found := lean.config.locate()) is None:
        return Finding("ok", "not installed; it is optional")
    cap = lean.cap(setup.project if setup.project.is_dir() else Path("/"))
    return Finding("ok", f"{lean.version()} at {shorten(found)}, holding up to {cap} facts a project")


def _same_store(setup: Setup) -> Finding:
    if isinstance(report := setup.report, OmwatchError):
        return Finding("ok", "not compared, since the daemon gave no answer")
    theirs, ours = report["daemon"]["environment"], environment.shared()
    fix = "Run `omwatch install` from this shell."
    for name in (*environment.LEAN_CTX_PLACES, "LEAN_CTX_KNOWLEDGE_MAX_FACTS"):
        if theirs.get(name) != ours.get(name):
            values = f"{theirs.get(name, 'unset')} in the daemon and {ours.get(name, 'unset')} here"
            return Finding("fail", f"{name} is {values}, so they may use different stores.", fix)
    if setup.settings.lean_ctx.locate() and not report["knowledge"]["installed"]:
        return Finding("fail", "This shell finds `lean-ctx`, and the daemon's PATH does not.", fix)
    return Finding("ok", "the daemon and this shell see the same Lean Context store")


def _monorepo(setup: Setup) -> Finding:
    """Lean Context's MCP server takes a package's folder for the project, and its CLI takes the git root."""
    root, folder = setup.project, Path(os.path.realpath(setup.folder))
    inside = [path for path in (folder, *folder.parents) if root in path.parents]
    package = next(
        (path for path in inside if any((path / name).exists() for name in _PACKAGE_MARKERS)), None
    )
    if not setup.settings.lean_ctx.locate():
        return Finding("ok", "it matters only with Lean Context")
    if package is None:
        return Finding("ok", "this folder is not a package inside a larger repository")
    places = (setup.paths.agent / "mcp.json", setup.paths.agent / "extensions/pi-lean-ctx/config.json")
    configured = [read_json(file) for file in (*places, folder / ".pi/mcp.json", root / ".pi/mcp.json")]
    if os.environ.get("LEAN_CTX_PROJECT_ROOT") or "LEAN_CTX_PROJECT_ROOT" in str(configured):
        return Finding("ok", "LEAN_CTX_PROJECT_ROOT is set")
    detail = (
        f"From {shorten(package)}, the agent reads that package's store; omwatch fills {shorten(root)}'s."
    )
    return Finding("warn", detail, f"Set LEAN_CTX_PROJECT_ROOT={root} for Lean Context's MCP server.")


# This machine, and the optional parts


def _permissions(setup: Setup) -> Finding:
    paths = setup.paths
    private = [paths.state, paths.archive, Path(f"{paths.archive}-wal")]
    if isinstance(socket := read_json(paths.endpoint).get("socket"), str):
        private += [Path(socket).parent, Path(socket)]
    for path in filter(Path.exists, private):
        found = path.stat()
        fix = f"Run: chmod {700 if stat.S_ISDIR(found.st_mode) else 600} {shlex.quote(str(path))}"
        if found.st_uid != os.getuid():
            return Finding("fail", f"{shorten(path)} belongs to another user.", "Make it yours with chown.")
        if found.st_mode & 0o077:
            return Finding("fail", f"Other users can reach {shorten(path)}.", fix)
        if not os.access(path, os.R_OK | os.W_OK):
            return Finding("fail", f"{shorten(path)} cannot be written.", fix)
    return Finding("ok", "the archive and the socket are yours alone")


def _inotify(setup: Setup) -> Finding:
    if sys.platform != "linux" or not _INOTIFY.is_dir():
        return Finding("ok", "not used on this system")
    if isinstance(setup.report, dict) and (error := setup.report["ledgers"].get("events_trouble")):
        return Finding("warn", error)
    limit = int((_INOTIFY / "max_user_watches").read_text())
    needed = len(discovery.survey(discovery.roots(setup.paths, setup.settings), {}).folders)
    detail = f"{text.count(needed, 'folder')} to watch, of {limit:,} allowed"
    if needed > limit // 2:
        return Finding("warn", f"{detail}.", "Raise the sysctl fs.inotify.max_user_watches.")
    return Finding("ok", detail)


def _sqlite(_: Setup) -> Finding:
    """apsw's wheels bring their own SQLite, but a distribution may have built it against the system's."""
    version = apsw.sqlite_lib_version()
    if "ENABLE_FTS5" in apsw.compile_options and apsw.SQLITE_VERSION_NUMBER >= _OLDEST_SQLITE:
        return Finding("ok", f"SQLite {version} has it")
    return Finding("fail", f"SQLite {version} is too old, or lacks FTS5.", "Install apsw from PyPI.")


def _notes(setup: Setup) -> Finding:
    notes = snapshot.read(setup.paths.store(setup.settings.store))
    if not git_program.locate():
        return Finding("warn", "There is no git, so notes cannot be committed.", git_program.how_to_install())
    if error := journal.uncommitted(notes.root, setup.audience):
        raise error
    if unreadable := notes.unreadable_for(setup.audience):
        detail = f"{text.count(len(unreadable), 'line')} unreadable, first {unreadable[0]}."
        return Finding("warn", detail, "Correct it; it is kept meanwhile.")
    return Finding("ok", f"{text.count(len(notes.notes), 'note')} in {shorten(notes.root)}")


def _semantic(setup: Setup) -> Finding:
    if "semantic" not in manifest.parts(setup.paths):
        return Finding("ok", "not installed; search uses words")
    if fault := model.fault_of(setup.paths, setup.paths.model):
        raise fault
    return Finding("ok", f"the model in {shorten(setup.paths.model)} runs")


def _mcp(setup: Setup) -> Finding:
    agents = dict(registration.examine(setup.paths, manifest.parts(setup.paths)))
    if without := [title for title, is_registered in agents.items() if not is_registered]:
        return Finding("warn", f"Not registered with {' or '.join(without)}.", _REINSTALL)
    return Finding("ok", f"registered with {' and '.join(agents) or 'no agent'}")


def _hooks(setup: Setup) -> Finding:
    if problems := list(hooks.problems(setup.paths, manifest.parts(setup.paths))):
        return Finding(
            "warn",
            " ".join(problem for problem, _ in problems),
            " ".join(dict.fromkeys(fix for _, fix in problems)),
        )
    return Finding("ok", "as installed")


# The archive


def _archive(setup: Setup) -> Finding:
    version = database.stored_version(setup.paths.archive)
    tombstones.read_if_present(setup.paths.tombstones)  # raises if the file is damaged
    return Finding("ok", f"format {version}" if setup.paths.archive.exists() else "none yet")


def _sessions(setup: Setup) -> Finding:
    if not setup.settings.sessions.enabled:
        return Finding("ok", "no conversation is kept, as the config says")
    policy, empty = Policy.load(setup.paths, setup.settings), []
    if problems := [
        problem for agent in policy.other_agents for problem in loader.source_of(agent).problems(setup.paths)
    ]:
        return Finding(
            "warn",
            " ".join(problems),
            "Upgrade omwatch if the agent is newer. The other agents are read as usual.",
        )
    if database.stored_version(setup.paths.archive) == database.VERSION:
        with _opened(setup.paths) as db:
            empty = ledgers.with_no_entries(db)
    if empty:
        named = _first_few(empty)
        fix = "If anything was said in them, their format is new: upgrade, then run `omwatch sync --rescan`."
        return Finding("warn", f"Nothing could be read from {text.count(len(empty), 'file')}: {named}.", fix)
    return Finding("ok", f"kept for {', '.join(policy.agent_titles)}")


def _projects(setup: Setup) -> Finding:
    if database.stored_version(setup.paths.archive) != database.VERSION:
        return Finding("ok", "none yet")
    with _opened(setup.paths) as db:
        known, own = projects.record_of(db), projects.for_folder(db, str(setup.folder))
        candidates = linking.link_candidates(known, own.id, projects.with_anything(db))
    if known.damaged_lines:
        detail = f"{shorten(known.path)} has {text.count(known.damaged_lines, 'line')} that cannot be read."
        return Finding(
            "warn", detail, "Delete them, and check `omwatch project show` for a lost link or unlink."
        )
    if candidates:
        named = _first_few([folder.root for folder in candidates])
        best = candidates[0]
        first = best.project.id if os.path.exists(best.root) else shlex.quote(best.root)
        fix = f"If one was this repository, run `omwatch project link {first}`; if not, `project unlink` says so."
        return Finding("warn", f"No folder reads what was archived in {named}.", fix)
    return Finding("ok", f"this one reads {text.count(len(grouping.reach(known, own.id)), 'folder')}")


def _deep_check(find: Callable[[database.Database], list[str]], fine: str) -> Callable[[Setup], Finding]:
    def check(setup: Setup) -> Finding:
        if not setup.paths.archive.exists():
            return Finding("ok", "no archive yet")
        with _opened(setup.paths) as db:
            if faults := find(db):
                return Finding(
                    "fail", f"{text.count(len(faults), 'fault')}: {'; '.join(faults[:3])}.", database.REPAIR
                )
        return Finding("ok", fine)

    return check


def _opened(paths: Paths) -> contextlib.closing[database.Database]:
    return contextlib.closing(database.open_for_reading(paths.archive))


def _first_few(paths: list[str]) -> str:
    return ", ".join(map(shorten, paths[:_NAMED])) + (" and more" if len(paths) > _NAMED else "")


_CHECKS: dict[str, Callable[[Setup], Finding]] = {
    "pi": _pi,
    "observational-memory": _observational_memory,
    "bridge": _bridge,
    "extension": _extension,
    "omp": _omp,
    "service": _service,
    "daemon": _daemon,
    "lean-ctx": _lean_ctx,
    "store": _same_store,
    "monorepo": _monorepo,
    "permissions": _permissions,
    "inotify": _inotify,
    "fts5": _sqlite,
    "notes": _notes,
    "semantic": _semantic,
    "mcp": _mcp,
    "hooks": _hooks,
    "archive": _archive,
    "sessions": _sessions,
    "projects": _projects,
}
_DEEP_CHECKS = {
    "integrity": _deep_check(integrity.structural_faults, "every page and reference is sound"),
    "evidence": _deep_check(integrity.altered_evidence, "every line matches its hash"),
}

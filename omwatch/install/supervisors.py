"""The service managers that can keep the daemon running."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Protocol

from omwatch.errors import OmwatchError
from omwatch.install import units
from omwatch.paths import Paths, absolute

_SETTLE_SECONDS = 30.0  # longer than the agent's ExitTimeOut, after which launchd kills the daemon
_RETRY_SECONDS = 0.25


class Supervisor(Protocol):
    name: str
    file: Path
    """Where `install` writes the service now."""

    def available(self) -> bool: ...
    def installed(self) -> list[Path]:
        """The files that define this agent directory's service, wherever they were written."""

    def definition(self) -> bytes: ...
    def command_in(self, file: Path) -> list[str]: ...
    def enable(self) -> None: ...
    def remove(self, files: list[Path]) -> None: ...
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def pid(self) -> int | None:
        """The id of the service's process: 0 if there is none, and None if the manager does not say."""


def for_platform(paths: Paths) -> Supervisor:
    return Launchd(paths) if sys.platform == "darwin" else Systemd(paths)


def in_charge(paths: Paths) -> Supervisor | None:
    """The service manager, if there is one and it has a service for this agent directory."""
    supervisor = for_platform(paths)
    return supervisor if supervisor.installed() and supervisor.available() else None


def written_by_install(supervisor: Supervisor) -> list[Path]:
    return [file for file in supervisor.installed() if units.is_ours(file, supervisor.command_in(file))]


class Systemd:
    name = "systemd"

    def __init__(self, paths: Paths) -> None:
        self._paths, self._unit = paths, f"{units.service_name(paths)}.service"
        self.file = self._file_under(os.environ.get("XDG_CONFIG_HOME") or "~/.config")

    def _file_under(self, config: str) -> Path:
        return Path(absolute(config), "systemd", "user", self._unit)

    def available(self) -> bool:
        return _try("systemctl", "--user", "show-environment") is not None

    def installed(self) -> list[Path]:
        # XDG_CONFIG_HOME may have been different at the last `install`, and the manager has the unit still.
        elsewhere = (Path(self._property("FragmentPath") or self.file), self._file_under("~/.config"))
        found = [file for file in elsewhere if units.serves(file, self._paths)]
        return list(dict.fromkeys(file.resolve() for file in (*found, self.file) if file.is_file()))

    def definition(self) -> bytes:
        command = [*units.omwatch_command(), "run"]
        return units.systemd_unit(self._unit, command, units.daemon_environment(self._paths))

    def command_in(self, file: Path) -> list[str]:
        return units.command_in_unit(file.read_bytes())

    def enable(self) -> None:
        _must("systemctl", "--user", "daemon-reload")
        # By path, since the manager looks elsewhere when only the shell has XDG_CONFIG_HOME set.
        # With --force, since its links to an earlier place may still be there.
        _must("systemctl", "--user", "enable", "--force", str(self.file))

    def remove(self, files: list[Path]) -> None:
        _try("systemctl", "--user", "disable", self._unit)
        for file in files:
            file.unlink(missing_ok=True)
        _try("systemctl", "--user", "daemon-reload")

    def start(self) -> None:
        _try("systemctl", "--user", "reset-failed", self._unit)
        _must("systemctl", "--user", "start", "--no-block", self._unit)

    def stop(self) -> None:
        _try("systemctl", "--user", "stop", self._unit)

    def pid(self) -> int | None:
        return int(output) if (output := self._property("MainPID")).isdecimal() else None

    def _property(self, name: str) -> str:
        return (_try("systemctl", "--user", "show", "--value", "--property", name, self._unit) or "").strip()


class Launchd:
    name = "launchd"

    def __init__(self, paths: Paths) -> None:
        self._paths, self._label = paths, f"local.{units.service_name(paths)}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self._label}"
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"

    def available(self) -> bool:
        return _try("launchctl", "print", self._domain) is not None

    def installed(self) -> list[Path]:
        return [self.file] if self.file.is_file() else []

    def definition(self) -> bytes:
        command = [*units.omwatch_command(), "run"]
        return units.launchd_agent(self._label, command, units.daemon_environment(self._paths))

    def command_in(self, file: Path) -> list[str]:
        return units.command_in_agent(file.read_bytes())

    def enable(self) -> None:
        _must("launchctl", "enable", self._target)

    def remove(self, files: list[Path]) -> None:
        for file in files:
            file.unlink(missing_ok=True)

    def start(self) -> None:
        # For about five seconds after a `bootout`, launchd answers both of these with an error.
        deadline = time.monotonic() + _SETTLE_SECONDS
        while True:
            verb = (
                ("kickstart", self._target)
                if self._is_loaded()
                else ("bootstrap", self._domain, str(self.file))
            )
            try:
                _must("launchctl", *verb)
                return
            except OmwatchError as error:
                if time.monotonic() > deadline:
                    allowed = "See that System Settings > General > Login Items allows it in the background."
                    raise OmwatchError(error.code, error.cause, f"{allowed} {error.fix}") from None
            time.sleep(_RETRY_SECONDS)

    def stop(self) -> None:
        # `bootout` returns before the job has gone. Like `brew services`, ask until it is no longer loaded.
        deadline = time.monotonic() + _SETTLE_SECONDS
        _try("launchctl", "bootout", self._target)
        while self._is_loaded() and time.monotonic() < deadline:
            time.sleep(_RETRY_SECONDS)
            _try("launchctl", "bootout", self._target)

    def pid(self) -> int | None:
        # What `print` shows is no interface, so silence proves nothing.
        found = re.search(r"^\s*pid = (\d+)$", _try("launchctl", "print", self._target) or "", re.MULTILINE)
        return int(found[1]) if found else None

    def _is_loaded(self) -> bool:
        return _try("launchctl", "print", self._target) is not None


def _must(*command: str) -> str:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=40)
        if done.returncode == 0:
            return os.fsdecode(done.stdout)
        output = done.stderr.decode(errors="replace").strip()[-300:].rstrip(".")
    except (OSError, subprocess.TimeoutExpired) as error:
        output = str(error)
    fix = "Fix that, or do without a service: `omwatch install --no-service`."
    raise OmwatchError("service", f"`{' '.join(command)}` failed: {output}.", fix)


def _try(*command: str) -> str | None:
    """What it printed, or None if it failed."""
    try:
        return _must(*command)
    except OmwatchError:
        return None

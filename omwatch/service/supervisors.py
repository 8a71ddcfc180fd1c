"""The service managers that can keep the daemon running."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import Protocol

from omwatch.errors import OmwatchError
from omwatch.paths import Paths, absolute
from omwatch.service import units


class Supervisor(Protocol):
    name: str
    file: Path

    def available(self) -> bool: ...
    def definition(self) -> bytes: ...
    def enable(self) -> None: ...
    def disable(self) -> None: ...
    def start(self) -> None: ...
    def stop(self) -> None: ...


def for_platform(paths: Paths) -> Supervisor:
    return Launchd(paths) if sys.platform == "darwin" else Systemd(paths)


def in_charge(paths: Paths) -> Supervisor | None:
    """The service manager, if there is one and it has a service for this agent directory."""
    supervisor = for_platform(paths)
    return supervisor if supervisor.file.exists() and supervisor.available() else None


class Systemd:
    name = "systemd"

    def __init__(self, paths: Paths) -> None:
        self._paths, self._unit = paths, f"{units.service_name(paths)}.service"
        config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        self.file = Path(absolute(config), "systemd", "user", self._unit)

    def available(self) -> bool:
        return _try("systemctl", "--user", "show-environment")

    def definition(self) -> bytes:
        command = [*units.omwatch_command(), "run"]
        return units.systemd_unit(self._unit, command, units.daemon_environment(self._paths))

    def enable(self) -> None:
        _must("systemctl", "--user", "daemon-reload")
        # By path, since the manager looks elsewhere when only the shell has XDG_CONFIG_HOME set.
        _must("systemctl", "--user", "enable", str(self.file))

    def disable(self) -> None:
        _try("systemctl", "--user", "disable", self._unit)
        self.file.unlink()
        _try("systemctl", "--user", "daemon-reload")

    def start(self) -> None:
        _try("systemctl", "--user", "reset-failed", self._unit)
        _must("systemctl", "--user", "start", "--no-block", self._unit)

    def stop(self) -> None:
        _try("systemctl", "--user", "stop", self._unit)


class Launchd:
    name = "launchd"

    def __init__(self, paths: Paths) -> None:
        self._paths, self._label = paths, f"local.{units.service_name(paths)}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self._label}"
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"

    def available(self) -> bool:
        return _try("launchctl", "print", self._domain)

    def definition(self) -> bytes:
        command = [*units.omwatch_command(), "run"]
        return units.launchd_agent(self._label, command, units.daemon_environment(self._paths))

    def enable(self) -> None:
        _must("launchctl", "enable", self._target)

    def disable(self) -> None:
        self.file.unlink()

    def start(self) -> None:
        if _try("launchctl", "print", self._target):
            _must("launchctl", "kickstart", self._target)
        else:
            _must("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        _try("launchctl", "bootout", self._target)


def _must(*command: str) -> None:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=40)
        if done.returncode == 0:
            return
        said = done.stderr.decode(errors="replace").strip()[-300:].rstrip(".")
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    fix = "Mend that, or do without a service: `omwatch uninstall`, then `omwatch install --no-service`."
    raise OmwatchError("service", f"`{' '.join(command)}` failed: {said}.", fix)


def _try(*command: str) -> bool:
    try:
        _must(*command)
    except OmwatchError:
        return False
    return True

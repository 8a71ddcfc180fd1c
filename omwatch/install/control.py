"""Starting and stopping the daemon: through its service if it has one, else as a detached process."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable

import psutil

from omwatch import client
from omwatch.errors import OmwatchError
from omwatch.install import supervisors, units
from omwatch.operations.core import version
from omwatch.paths import Paths
from omwatch.store import database
from omwatch.system import last_config, lock, manifest
from omwatch.system.policy import refuse_laxer_config

_STOP_SECONDS = 10.0


def running_pid(paths: Paths) -> int | None:
    holder = lock.holder(paths)
    return holder.pid if holder and holder.role == "daemon" else None


def start(paths: Paths) -> int:
    """Start the daemon unless it runs already, and wait until it answers. Returns its pid."""
    paths.stop_marker.unlink(missing_ok=True)
    if running_pid(paths):
        return _await_answer(paths, lambda: None)
    _preflight(paths)
    if supervisor := supervisors.in_charge(paths):
        check_service(supervisor)
        supervisor.start()
        return _await_answer(paths, lambda: None)
    with tempfile.TemporaryFile() as complaints:
        process = subprocess.Popen(
            [*units.omwatch_command(), "run"],
            cwd="/",
            env=os.environ | units.daemon_environment(paths),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=complaints,
            start_new_session=True,
        )
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, 10)

        def check_alive() -> None:
            if process.poll() is not None and not running_pid(paths):  # losing a race to start is fine
                output = os.pread(complaints.fileno(), 2000, 0).decode(errors="replace").strip()
                raise OmwatchError(
                    "start_failed", "The daemon did not start.", output.removeprefix("omwatch: ")
                )

        return _await_answer(paths, check_alive)


def check_service(supervisor: supervisors.Supervisor) -> None:
    """Raise if the service's program cannot run. The service manager would retry it silently."""
    for file in supervisors.written_by_install(supervisor)[:1]:
        check_runs(supervisor.command_in(file)[:-1])


def check_runs(command: list[str]) -> None:
    """`command` is how some installation, perhaps not this one, runs its omwatch."""
    if not command or command == units.omwatch_command():
        return
    with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
        subprocess.run(
            [*command, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True
        )
        return
    raise version.python_gone(command[0])


def _preflight(paths: Paths) -> None:
    """Raise here what would end the daemon at once, where the user can see it."""
    last_config.load(paths)
    refuse_laxer_config(paths, manifest.read(paths))
    try:
        database.stored_version(paths.archive)
    except Exception as error:
        if isinstance(explained := database.explain(error, paths.archive), database.UnusableArchive):
            raise explained from None


def _await_answer(paths: Paths, check_alive: Callable[[], None]) -> int:
    patience = client.Patience(paths)
    while True:
        with contextlib.suppress(client.NoDaemon):
            client.request(paths, "progress", 10.0)
            if pid := running_pid(paths):
                return pid
        check_alive()
        patience.check(running_pid(paths))
        time.sleep(0.05)


def stop(paths: Paths) -> int | None:
    """End the daemon, even a frozen one. Returns the pid that it had."""
    pid = running_pid(paths)
    if supervisor := supervisors.in_charge(paths):
        supervisor.stop()
    for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        if (target := running_pid(paths)) is None:
            return pid
        _signal(target, signals)
        deadline = time.monotonic() + _STOP_SECONDS
        while running_pid(paths) == target and time.monotonic() < deadline:
            time.sleep(0.02)
    if target := running_pid(paths):
        raise OmwatchError(
            "stop_failed", f"The daemon (pid {target}) would not end.", "Check its disk for errors."
        )
    return pid


def _signal(pid: int, signals: tuple[signal.Signals, ...]) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        # A daemon in a container that shares this folder has its pid from another namespace.
        if (command := process.cmdline()) and not any("omwatch" in word for word in command):
            cause = f"The daemon's pid, {pid}, is some other program here."
            raise OmwatchError("stop_failed", cause, "Stop it in the container or on the host where it runs.")
        for number in signals:
            process.send_signal(number)

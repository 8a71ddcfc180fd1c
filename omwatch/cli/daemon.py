"""`omwatch run`, `start`, `stop` and `logs`."""

from __future__ import annotations

import contextlib
import itertools
import json
import sys

import click

from omwatch.cli import first_read
from omwatch.cli.frame import Result, command, wants_json
from omwatch.cli.screen import show
from omwatch.errors import Refused
from omwatch.paths import Paths, shorten
from omwatch.system import launcher
from omwatch.system import logs as log_file


@command("omwatch run", "PI_CODING_AGENT_DIR=~/other-agent omwatch run")
def run() -> None:
    """Run the daemon in the foreground, until Ctrl-C."""
    from omwatch import serve

    paths = Paths.from_environment()
    first_read.announce(paths)
    log_file.start(paths.log, sys.stderr if wants_json() else sys.stdout)
    if launcher.private_folder():
        from omwatch.install import installer, package

        if not package.is_abandoned(paths):
            serve.run(paths, lambda: package.is_abandoned(paths))
        if package.is_abandoned(paths):
            package.keep_choices(paths)
            installer.uninstall(paths, by_the_daemon=True)
    else:
        serve.run(paths, lambda: False)


@command("omwatch start")
@click.option("--auto", is_flag=True, help="Do nothing after an explicit stop. Pi's extension uses this.")
def start(auto: bool) -> Result:
    """Start the daemon in the background, and wait until it answers."""
    from omwatch.install import bridge, control

    paths = Paths.from_environment()
    before = control.running_pid(paths)
    if auto and paths.stop_marker.exists():
        return Result({"started": False, "pid": before}, ["Not started: the daemon was stopped on purpose."])
    if not before and auto and (warning := bridge.warning(paths)):  # nobody would see it
        raise Refused("unconfirmed", warning, "Run `omwatch start` when you are ready.")
    if not before:
        first_read.announce(paths)
    pid = control.start(paths)
    message = f"The daemon is already running (pid {pid})." if before else f"Started the daemon (pid {pid})."
    return Result({"started": not before, "pid": pid}, [message])


@command("omwatch stop")
def stop() -> Result:
    """Stop the daemon. Pi will not start it again until `omwatch start`."""
    from omwatch.install import control

    paths = Paths.from_environment()
    with contextlib.suppress(OSError):  # a full disk must not make the daemon unstoppable
        paths.prepare_state()
        paths.stop_marker.touch()
    pid = control.stop(paths)
    message = f"Stopped the daemon (pid {pid})." if pid else "The daemon was not running."
    if launcher.private_folder():
        message += launcher.runnable(
            " To remove omwatch while it is stopped, run `omwatch uninstall` after `pi remove`."
        )
    return Result({"stopped": pid is not None, "pid": pid}, [message])


@command("omwatch logs", "omwatch logs -f", "omwatch logs -n 500 | grep Skipped")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines. With --json, one object a line.")
@click.option(
    "-n", "--lines", type=click.IntRange(0), default=100, show_default=True, help="How many lines to show."
)
def logs(follow: bool, lines: int) -> Result | None:
    """Show the daemon's log."""
    path = Paths.from_environment().log
    last = log_file.last_lines(path, lines)
    if not follow:
        return Result({"path": str(path), "lines": last}, last or [f"Nothing to show from {shorten(path)}."])
    stream = itertools.chain(last, log_file.follow(path))
    with contextlib.suppress(KeyboardInterrupt):
        for line in stream:
            show(json.dumps({"line": line}) if wants_json() else line)
    return None

"""A tour of omwatch in a scratch folder, with a real daemon and a made-up history."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from omwatch import client
from omwatch.errors import OmwatchError
from omwatch.install import demo_history, units
from omwatch.paths import Paths
from omwatch.system import environment, git_program
from omwatch.system.launcher import runnable

_ASKED = "The nightly export timed out again. Batches of 500 rows were fine last month."
_ANSWERED = (
    "The batch size was raised to 5,000 in export.py. I set it back to 500, and the export takes 40 s."
)
_LEARNT = "The nightly export times out with batches of 5,000 rows; export.py keeps them at 500."
_REAPER = 'trap "" INT HUP TERM; read _; kill -9 "$1"; rm -rf "$2"'
_CONFIG = "file_events = false\nsweep_seconds = 0\n[lean_ctx]\nenabled = false\n"


@dataclass(frozen=True)
class DemoStep:
    title: str
    output: str


class _Scratch:
    """A home with one project, and the environment in which omwatch sees only that."""

    def __init__(self, home: Path) -> None:
        self.home, self.paths, self.project = home, Paths(home / ".pi" / "agent"), home / "shop"
        unwanted = (*environment.PLACES, *environment.AGENT_SHELL_VARIABLES)
        self.env = {
            name: value
            for name, value in os.environ.items()
            if name not in unwanted and not name.startswith(("PI_", "OMWATCH_"))
        } | {"HOME": str(home), "XDG_CONFIG_HOME": str(home), "XDG_RUNTIME_DIR": str(home)}
        for folder in (self.paths.sessions, self.project / ".git", home / "omwatch"):
            folder.mkdir(parents=True)
        (home / "omwatch" / "config.toml").write_text(_CONFIG)

    def omwatch(self, *arguments: str) -> DemoStep:
        command = [*units.omwatch_command(), *arguments]
        done = subprocess.run(command, cwd=self.project, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise OmwatchError("demo", f"`omwatch {arguments[0]}` failed.", done.stderr + done.stdout)
        return DemoStep(f"$ omwatch {shlex.join(arguments)}", done.stdout.rstrip())

    def read_history(self) -> None:
        demo_history.write(self.paths.sessions, self.home)
        demo_history.write_notes(notes := self.home / "notes.jsonl")
        self.omwatch("sync")
        self.omwatch("note", "import", str(notes))

    @contextlib.contextmanager
    def running(self, *arguments: str) -> Iterator[subprocess.Popen[str]]:
        command, pipe = [*units.omwatch_command(), *arguments], subprocess.PIPE
        with subprocess.Popen(
            command, cwd=self.project, env=self.env, stdout=pipe, stderr=pipe, text=True
        ) as process:
            # Its pipe closes when this process ends, however it does.
            reaper = ["/bin/sh", "-c", _REAPER, "sh", str(process.pid), str(self.home)]
            with subprocess.Popen(
                reaper, stdin=pipe, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as guard:
                try:
                    yield process
                finally:
                    guard.kill()
                    process.terminate()


@contextlib.contextmanager
def _scratch_with_daemon() -> Iterator[tuple[_Scratch, int]]:
    with tempfile.TemporaryDirectory(prefix="omwatch-demo-") as folder:
        scratch = _Scratch(Path(os.path.realpath(folder)))
        with scratch.running("run") as daemon:
            while not scratch.paths.endpoint.exists():
                if daemon.poll() is not None:
                    raise OmwatchError("demo", "The daemon did not start.", daemon.communicate()[1].strip())
                time.sleep(0.02)
            yield scratch, daemon.pid


def tour() -> Generator[DemoStep, None, None]:
    with _scratch_with_daemon() as (scratch, pid):
        yield DemoStep("A daemon starts in a scratch home", f"pid {pid}, in {scratch.home}")
        scratch.read_history()
        yield DemoStep("It reads a made-up history", "A month of work on a shop, as in the manual.")
        yield scratch.omwatch("context", "--start")
        yield scratch.omwatch("search", "payments")
        if git_program.locate():
            yield scratch.omwatch("why", "shop/cart.py:5")
        began = datetime.now(UTC) - timedelta(minutes=30)
        ledger = demo_history.DemoSession(scratch.paths.sessions, scratch.project, began)
        memory_id = ledger.observe(_LEARNT, ledger.chat(_ASKED, _ANSWERED))
        yield DemoStep("Pi appends an exchange, and observational memory records what it learnt", _LEARNT)
        reply = client.request(scratch.paths, "flush", 30.0, session_file=str(ledger.path), timeout_ms=29_000)
        yield DemoStep("Before a lookup, Pi's hook sends a flush and waits", json.dumps(reply))
        ledger.path.unlink()
        yield DemoStep("The session file is deleted", "The conversation, the memory and its evidence stay.")
        yield scratch.omwatch("search", "batch size", "--kind", "passage")
        yield scratch.omwatch("recall", memory_id)
        yield scratch.omwatch("status")
    yield DemoStep(
        "Done",
        runnable(
            "The daemon has stopped and the scratch home is gone. "
            "`omwatch demo --browse` shows the web pages, and `omwatch install` sets up the real one."
        ),
    )


def browse(on_address: Callable[[str], None], was_interrupted: Callable[[], bool]) -> None:
    """Serve the pages on a made-up history, until this is interrupted.

    Python can lose a KeyboardInterrupt, as when it is raised in a finaliser, so `was_interrupted` is polled too.
    """
    with _scratch_with_daemon() as (scratch, _):
        scratch.read_history()
        with scratch.running("browse", "--no-open") as server:
            if not (server.stdout and (address := server.stdout.readline().strip())):
                raise OmwatchError("demo", "The pages could not be served.", server.communicate()[1].strip())
            on_address(address)
            while server.poll() is None and not was_interrupted():
                time.sleep(0.1)

"""A tour of omwatch in a scratch folder, with a real daemon and a ledger written the way Pi writes one."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from omwatch import client, clock, environment
from omwatch.errors import OmwatchError
from omwatch.launcher import runnable
from omwatch.paths import Paths
from omwatch.service import units

_ASKED = "The nightly export timed out again. Batches of 500 rows were fine last month."
_ANSWERED = (
    "The batch size was raised to 5,000 in export.py. I set it back to 500, and the export takes 40 s."
)
_LEARNT = "The nightly export times out with batches of 5,000 rows; export.py keeps them at 500."
_CONFIG = "file_events = false\nsweep_seconds = 0\n[lean_ctx]\nenabled = false\n"


@dataclass(frozen=True)
class Step:
    title: str
    output: str


def tour() -> Generator[Step, None, None]:
    with tempfile.TemporaryDirectory(prefix="omwatch-demo-") as scratch:
        home = Path(os.path.realpath(scratch))
        paths, project = Paths(home / ".pi" / "agent"), home / "shop"
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PI_", "OMWATCH_"))}
        env = {
            name: value
            for name, value in env.items()
            if name not in (*environment.PLACES, *environment.AGENT_SHELL_VARIABLES)
        }
        env |= {"HOME": str(home), "XDG_CONFIG_HOME": str(home), "XDG_RUNTIME_DIR": str(home)}
        for folder in (paths.sessions, project / ".git", home / "omwatch"):
            folder.mkdir(parents=True)
        (home / "omwatch" / "config.toml").write_text(_CONFIG)

        def omwatch(*arguments: str) -> Step:
            command = [*units.omwatch_command(), *arguments]
            done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
            if done.returncode:
                raise OmwatchError("demo", f"`omwatch {arguments[0]}` failed.", done.stderr + done.stdout)
            return Step(f"$ omwatch {' '.join(arguments)}", done.stdout.rstrip())

        with _daemon(paths, env) as pid:
            yield Step("A daemon starts in a scratch home", f"pid {pid}, in {home}")
            ledger = paths.sessions / "demo.jsonl"
            memory_id = _write_session(ledger, project)
            yield Step("Pi appends an exchange, and observational memory records what it learnt", _LEARNT)
            reply = client.request(paths, "flush", 30.0, session_file=str(ledger), timeout_ms=29_000)
            yield Step("Before a lookup, Pi's hook sends a flush and waits", json.dumps(reply))
            ledger.unlink()
            yield Step("The session file is deleted", "The conversation, the memory and its evidence stay.")
            yield omwatch("search", "batch size", "--kind", "passage")
            yield omwatch("recall", memory_id)
            yield omwatch("status")
    yield Step(
        "Done",
        runnable(
            "The daemon has stopped and the scratch home is gone. `omwatch install` sets up the real one."
        ),
    )


@contextlib.contextmanager
def _daemon(paths: Paths, env: dict[str, str]) -> Iterator[int]:
    command = [*units.omwatch_command(), "run"]
    with subprocess.Popen(
        command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as daemon:
        try:
            while not paths.endpoint.exists():
                if daemon.poll() is not None:
                    raise OmwatchError("demo", "The daemon did not start.", daemon.communicate()[1].strip())
                time.sleep(0.02)
            yield daemon.pid
        finally:
            daemon.terminate()


def _write_session(ledger: Path, project: Path) -> str:
    now, memory_id = clock.iso(datetime.now(UTC)), hashlib.sha256(_LEARNT.encode()).hexdigest()[:12]
    record = {"id": memory_id, "content": _LEARNT, "timestamp": clock.local(now), "relevance": "high"}
    data = {"observations": [record | {"sourceEntryIds": ["a1", "a2"]}]}
    entries: list[dict[str, object]] = [
        {"type": "session", "version": 3, "id": "demo", "cwd": str(project)},
        {"type": "message", "id": "a1", "parentId": None, "message": {"role": "user", "content": _ASKED}},
        {
            "type": "message",
            "id": "a2",
            "parentId": "a1",
            "message": {"role": "assistant", "content": _ANSWERED},
        },
        {
            "type": "custom",
            "id": "a3",
            "parentId": "a2",
            "customType": "om.observations.recorded",
            "data": data,
        },
    ]
    ledger.write_text("".join(json.dumps(entry | {"timestamp": now}) + "\n" for entry in entries))
    return memory_id

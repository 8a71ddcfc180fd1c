"""A scratch home in which the real `omwatch` and the real `lean-ctx` run."""

import contextlib
import importlib.util
import itertools
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from pathlib import Path

import psutil
import zstandard

from omwatch.paths import read_if_present
from omwatch.store.passages import unpacked
from tests.support.ledgers import Ledger
from tests.support.waiting import until

OMWATCH = str(Path(sys.executable).with_name("omwatch"))
# The wheel's own entry point is a Python launcher that adds a quarter of a second to each call.
LEAN_CTX = Path(importlib.util.find_spec("thinkery_leanctx_engine").origin).parent / "bin" / "lean-ctx"


ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def _unpacked(after_magic):
    with contextlib.suppress(zstandard.ZstdError):
        return zstandard.ZstdDecompressor().decompressobj().decompress(ZSTD_MAGIC + after_magic[:8192])
    return b""


class Home:
    # With a `ForkServer` here, `run` and `spawn` fork from it. The tests set one; the benchmark and the soak do not.
    # A test of start-up, of imports or of a process's size sets `home.fork_server = None`.
    fork_server = None

    def __init__(self, root, runtime):
        self.root = root
        self.agent = root / ".pi" / "agent"
        self.sessions = self.agent / "sessions"
        self.state = self.agent / "observational-memory"
        self.archive = self.state / "evidence.sqlite"
        self.bin = root / "bin"
        self.bin.mkdir(parents=True)
        self.project = self.repository("shop")
        self.env = {
            "HOME": str(root),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "XDG_CONFIG_HOME": str(root / ".config"),
            "XDG_RUNTIME_DIR": str(runtime),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "BROWSER": "true",
            "DO_NOT_TRACK": "1",
            "LEAN_CTX_NO_UPDATE_CHECK": "1",
            "LEAN_CTX_EMBEDDINGS_AUTO_DOWNLOAD": "0",
        }
        self.daemon = None
        self._daemons = []
        self._names = itertools.count(1)

    def repository(self, name):
        path = self.root / name
        (path / ".git").mkdir(parents=True)
        return path

    def ledger(self, cwd=None, name=None, **header):
        path = self.sessions / "--shop--" / (name or f"{next(self._names)}.jsonl")
        return Ledger(path, cwd or self.project, **header)

    def configure(self, text):
        path = self.root / ".config" / "omwatch" / "config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    # omwatch

    def run(self, *args, cwd=None, input="", timeout=120):
        """Run a command in the project's folder. No command may ever show a traceback."""
        command = [OMWATCH, *map(str, args)]
        options = {"cwd": cwd or self.project, "env": self.env, "input": input, "timeout": timeout}
        if self._can_fork(command):
            done = self.fork_server.run(command, **options)
        else:
            done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *args, code=0, **options):
        done = self.run(*args, "--json", **options)
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def spawn(self, command=(OMWATCH, "run")):
        start = self.fork_server.start if self._can_fork(command) else subprocess.Popen
        with open(os.devnull) as nothing, (self.root / "daemon.out").open("ab") as out:
            self.daemon = start(command, cwd=os.getcwd(), env=self.env, stdin=nothing, stdout=out, stderr=out)
        self._daemons.append(self.daemon)
        return self.daemon

    def _can_fork(self, command):
        return self.fork_server and command[0] == OMWATCH and self.fork_server.accepts(self.env)

    def start(self, flush_only=False, **options):
        """Start the daemon. With `flush_only`, nothing but a flush makes it read a ledger."""
        if flush_only:
            self.configure("file_events = false\nsweep_seconds = 0\n")
        daemon = self.spawn(**options)
        until(lambda: daemon.poll() is not None or self.endpoint().get("pid") == daemon.pid)
        assert daemon.poll() is None, self.output()
        return daemon

    def stop(self):
        self.daemon.terminate()
        return self.daemon.wait(30)

    def output(self):
        return (self.root / "daemon.out").read_text()

    def endpoint(self):
        with contextlib.suppress(FileNotFoundError):
            return json.loads((self.state / "omwatch.json").read_text())
        return {}

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(120)
        connection.connect(self.endpoint()["socket"])
        return connection

    def request(self, op, **fields):
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(json.dumps({"v": 1, "op": op, **fields}).encode() + b"\n")
            return json.loads(replies.readline())

    def flush(self, ledger, **fields):
        return self.request("flush", session_file=str(ledger.path), **{"timeout_ms": 60_000, **fields})

    def rows(self, sql, *parameters):
        with contextlib.closing(sqlite3.connect(f"{self.archive.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(sql, parameters).fetchall()

    def archived(self):
        """The memory id of every occurrence, in the order of archiving."""
        return [id for (id,) in self.rows("SELECT memory_id FROM occurrences ORDER BY occurrence_id")]

    def stored_bytes(self):
        """All that is in the files beside the archive, and in the logs, with whatever is compressed in them."""
        files = [*self.state.iterdir(), *self.root.glob(".local/state/omwatch/**/*")]
        stored = b"".join(read_if_present(file) for file in files if file.is_file())
        return stored + b"".join(map(_unpacked, stored.split(ZSTD_MAGIC)[1:]))

    def said(self):
        """The text of every passage, in the order of storing within each session."""
        return [unpacked(text) for (text,) in self.rows("SELECT text FROM passages ORDER BY number")]

    def hits(self, *arguments, **options):
        return json.loads(self.run("search", *arguments, "--json", **options).stdout)["hits"]

    def rebuild(self):
        for file in self.state.glob("evidence.sqlite*"):
            file.unlink()
        self.json("sync")

    def found(self, *arguments):
        """The ids that `search` gives."""
        return [hit["id"] for hit in self.hits(*arguments)]

    # Lean Context

    def install_lean_ctx(self, before=None):
        """Put `lean-ctx` on the PATH. `before` is shell code that runs first, to inject a fault."""
        draft = self.bin / "lean-ctx.new"
        if before is None:
            draft.symlink_to(LEAN_CTX)
        else:
            draft.write_text(f'#!/bin/sh\n{before}\nexec "{LEAN_CTX}" "$@"\n')
            draft.chmod(0o755)
        draft.replace(self.bin / "lean-ctx")

    def knowledge(self, *args, project=None):
        root = project or self.project
        command = [LEAN_CTX, "knowledge", *map(str, args), "--project-root", root]
        env = {**self.env, "__LEAN_CTX_NO_DAEMON": "1"}
        return subprocess.run(command, cwd=root, env=env, capture_output=True, text=True, timeout=60)

    def facts(self, project=None):
        """The project's live Lean Context rows, by key."""
        done = self.knowledge("export", "--format", "json", project=project)
        rows = json.loads(done.stdout)["facts"] if done.returncode == 0 else []
        return {row["key"]: row for row in rows if row["valid_until"] is None}

    # Cleaning up

    def processes(self):
        """Live processes that were started with this home."""
        # The system reports the environment that a process began with, which for a forked one is the server's.
        spawned = {daemon.pid for daemon in self._daemons if daemon.poll() is None}
        found = []
        for process in psutil.process_iter():
            if process.pid == os.getpid():
                continue
            with contextlib.suppress(psutil.Error):
                if process.pid in spawned or process.environ().get("HOME") == str(self.root):
                    found.append(process)
        return found

    def close(self):
        for daemon in self._daemons:
            daemon.send_signal(signal.SIGCONT)
            daemon.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                daemon.wait(15)
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        if self._daemons:
            assert "Traceback" not in self.output(), self.output()

"""Running a program so that nothing of it outlives its deadline, or omwatch, however omwatch ends.

The program joins the process group of a small shell that waits on a pipe from us. When the pipe closes
(on completion, on a timeout, or because we were killed) the shell kills the whole group.
"""

from __future__ import annotations

import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

_REAPER = ("/bin/sh", "-c", "read _; kill -s KILL 0")


class Children:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reapers: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    def run(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float, input: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        """Raises `TimeoutError` if the program had to be ended."""
        # Files, not pipes: a process that the program forks and leaves behind would hold a pipe open.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            given.write(input)
            given.seek(0)
            reaper = self._start_reaper()
            timer = threading.Timer(timeout, self._kill_group, [reaper])
            try:
                timer.start()
                code = subprocess.call(
                    command,
                    cwd=cwd,
                    env=env,
                    stdin=given,
                    stdout=out,
                    stderr=err,
                    process_group=reaper.pid,
                )
            finally:
                timer.cancel()
                in_time = self._kill_group(reaper)
                reaper.wait()
            if code and not in_time:
                raise TimeoutError
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(command, code, out.read(), err.read(4096))

    def close(self) -> None:
        """End everything that is running, and start nothing more."""
        with self._lock:
            self._closed = True
            running = list(self._reapers)
        for reaper in running:
            self._kill_group(reaper)

    def _start_reaper(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise TimeoutError
            quiet = subprocess.DEVNULL
            reaper = subprocess.Popen(
                _REAPER, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
            )
            self._reapers.add(reaper)
        return reaper

    def _kill_group(self, reaper: subprocess.Popen[bytes]) -> bool:
        """Returns False if that had been done already."""
        with self._lock:
            if reaper not in self._reapers or reaper.stdin is None:
                return False
            self._reapers.remove(reaper)
            reaper.stdin.close()
        return True

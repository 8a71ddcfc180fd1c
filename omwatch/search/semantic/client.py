"""Starting the model's process when it is needed, and asking it things under a deadline."""

from __future__ import annotations

import json
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from omwatch.errors import OmwatchError
from omwatch.search.semantic.protocol import Closeness, Key, Nearest, Neighbourhood
from omwatch.system.text import encodable

_FIX = "Search uses words alone meanwhile. Run `omwatch install --with semantic`."
_BATCH_SECONDS = 120.0
_QUERY_CHARACTERS = 1000


class Model:
    def __init__(self, folder: Path, archive: Path, idle_seconds: float) -> None:
        arguments = map(str, (folder, archive, idle_seconds))
        self._command = [sys.executable, "-P", "-m", "omwatch.search.semantic.model", *arguments]
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._owed = 0
        """Replies to requests that were given up on. The process is kept, since it is probably still loading."""
        self._unsent, self._received = memoryview(b""), b""

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        try:
            return [bytes.fromhex(vector) for vector in self._ask({"texts": texts}, _BATCH_SECONDS)]
        except TimeoutError:
            self.close()
            raise OmwatchError("semantic", "The model stopped answering.", _FIX) from None

    def nearest(self, question: Nearest, timeout: float) -> Neighbourhood:
        """Raises `TimeoutError` if the model is too slow for this query."""
        query = encodable(question.query[:_QUERY_CHARACTERS])
        memories, passages, unstored = self._ask(question._replace(query=query)._asdict(), timeout)
        return Neighbourhood(
            {Key(*key): Closeness(*near) for key, *near in memories}
            | {Key(None, id): Closeness(*near) for id, *near in unstored},
            {number: Closeness(*near) for (number,), *near in passages},
        )

    def close(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()

    def _ask(self, request: dict[str, Any], timeout: float) -> list[Any]:
        deadline = time.monotonic() + timeout
        if not self._lock.acquire(timeout=max(0, timeout)):
            raise TimeoutError
        try:
            # Twice, because it may end from idleness just as it is asked.
            reply = self._exchange(request, deadline)
            reply = self._exchange(request, deadline) if reply is None else reply
        finally:
            self._lock.release()
        if not isinstance(reply, list):
            cause = reply["error"] if reply else "it crashed"
            raise OmwatchError("semantic", f"The model cannot run ({cause}).", _FIX)
        return reply

    def _exchange(self, request: dict[str, Any], deadline: float) -> Any:
        process = self._process if self._process and self._process.poll() is None else self._start()
        while self._owed:
            self._await_line(process, deadline)
        self._unsent = memoryview(json.dumps(request).encode() + b"\n")
        self._owed += 1
        if not (line := self._await_line(process, deadline)):
            process.wait()
        return json.loads(line) if line else None

    def _await_line(self, process: subprocess.Popen[bytes], deadline: float) -> bytes:
        """Empty if the process has ended. The request is sent meanwhile, since it may not fit in the pipe."""
        assert process.stdin and process.stdout
        while b"\n" not in self._received:
            waiting = select.poll()
            waiting.register(process.stdout, select.POLLIN)
            if self._unsent:
                waiting.register(process.stdin, select.POLLOUT)
            if not (ready := dict(waiting.poll(max(0, deadline - time.monotonic()) * 1000))):
                raise TimeoutError
            if process.stdout.fileno() in ready:
                self._received += os.read(process.stdout.fileno(), 1 << 16) or b"\n"
            else:
                self._send_some(process.stdin.fileno())
        line, _, self._received = self._received.partition(b"\n")
        self._owed -= 1
        return line

    def _send_some(self, descriptor: int) -> None:
        try:
            self._unsent = self._unsent[os.write(descriptor, self._unsent) :]
        except BrokenPipeError:
            self._unsent = memoryview(b"")

    def _start(self) -> subprocess.Popen[bytes]:
        if self._process:
            with self._process:  # closes its pipes
                pass
        pipe, env = subprocess.PIPE, os.environ | {"OPENBLAS_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
        self._process = subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env
        )
        assert self._process.stdin
        os.set_blocking(self._process.stdin.fileno(), False)
        self._owed, self._received = 0, b""
        threading.Thread(target=self._process.wait, daemon=True).start()  # reaps it when it ends by itself
        return self._process

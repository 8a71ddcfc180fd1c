"""Run `omwatch` in children of `fork_server.py`, through a small part of the `subprocess` interface."""

import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

# Python reads these as it starts, so a command that changes one needs a new interpreter.
STARTUP_PREFIXES = ("PYTHON", "LANG", "LC_", "LD_", "DYLD_")
STARTUP_ENV = {"LANG": "C.UTF-8"}


class ForkServer:
    """The server starts at the first fork. Any thread may use it."""

    def __init__(self):
        self._lock = threading.Lock()
        self._process = None

    def accepts(self, env):
        return {name: env[name] for name in env if name.startswith(STARTUP_PREFIXES)} == STARTUP_ENV

    def start(self, args, *, cwd, env, stdin, stdout, stderr):
        """Fork a child that runs the command line `args`. The three streams are open files."""
        request = {"args": args, "cwd": str(cwd), "env": {name: str(value) for name, value in env.items()}}
        pid = self.ask(request, [stream.fileno() for stream in (stdin, stdout, stderr)])
        return ForkedProcess(self, args, pid)

    def run(self, args, *, cwd, env, input, timeout):
        """As `subprocess.run` with `capture_output` and `text`."""
        with tempfile.TemporaryFile("w+") as stdin, Pipe() as stdout, Pipe() as stderr:
            stdin.write(input)
            stdin.seek(0)
            child = self.start(
                args, cwd=cwd, env=env, stdin=stdin, stdout=stdout.writer, stderr=stderr.writer
            )
            try:
                if not drain([stdout, stderr], timeout):
                    raise subprocess.TimeoutExpired(args, timeout, stdout.data, stderr.data)
                return subprocess.CompletedProcess(args, child.wait(timeout), stdout.text(), stderr.text())
            finally:
                child.kill()
                child.wait()

    def ask(self, request, descriptors=()):
        with self._lock:
            if self._process is None:
                self._launch()
            try:
                socket.send_fds(self._socket, [b">"], descriptors)
                self._socket.sendall(json.dumps(request).encode() + b"\n")
                return json.loads(self._replies.readline())
            except BaseException:
                self.close()  # After a test's timeout, the next request would get this one's reply.
                raise

    def _launch(self):
        self._socket, theirs = socket.socketpair()
        self._replies = self._socket.makefile("rb")
        # `omwatch stop` signals only a process that has "omwatch" in its command line.
        command = [sys.executable, "-P", Path(__file__).with_name("fork_server.py"), "omwatch"]
        with theirs:
            self._process = subprocess.Popen(command, env=STARTUP_ENV, stdin=theirs)

    def close(self):
        if self._process is not None:
            self._replies.close()
            self._socket.close()
            self._process.wait()
            self._process = None


class ForkedProcess:
    """As `subprocess.Popen`. The server keeps an ended child until `poll` sees it, so its pid is not reused."""

    def __init__(self, server, args, pid):
        self.args, self.pid, self.returncode = args, pid, None
        self._server = server
        self._polling = threading.Lock()

    def poll(self):
        with self._polling:
            if self.returncode is None:
                self.returncode = self._server.ask({"poll": self.pid})
        return self.returncode

    def wait(self, timeout=None):
        started = time.monotonic()
        while self.poll() is None:
            waited = time.monotonic() - started
            if timeout is not None and waited > timeout:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(min(0.002 + waited / 4, 0.05))
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Pipe:
    def __enter__(self):
        readable, writable = os.pipe()
        self.reader, self.writer = open(readable, "rb", buffering=0), open(writable, "wb")
        self.data = bytearray()
        return self

    def __exit__(self, *_):
        self.reader.close()
        self.writer.close()

    def text(self):
        return self.data.decode().replace("\r\n", "\n").replace("\r", "\n")


def drain(pipes, timeout):
    """Read until every other process has closed `pipes`. Return whether that happened in time."""
    deadline = time.monotonic() + timeout
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            pipe.writer.close()
            selector.register(pipe.reader, selectors.EVENT_READ, pipe)
        while selector.get_map() and (left := deadline - time.monotonic()) > 0:
            for key, _events in selector.select(left):
                if chunk := key.data.reader.read(65536):
                    key.data.data += chunk
                else:
                    selector.unregister(key.fileobj)
        return not selector.get_map()

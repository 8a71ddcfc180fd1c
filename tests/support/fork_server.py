"""A process that has imported omwatch once, and forks a child for each command that a test runs.

Starting Python and importing omwatch costs several times as much as most commands do. A forked child still has its
own environment, folder, standard streams, locks, signals and exit code, and it runs its exit handlers.

The server has one thread, and answers one request at a time on the socket that is its standard input.
"""

import atexit
import contextlib
import gc
import importlib.metadata
import json
import os
import pkgutil
import socket
import sys
import time

import omwatch

# These extras' libraries are slow to import, make every fork slower, and in numpy's case start threads.
EXTRAS = {"huggingface_hub", "mcp", "numpy", "onnxruntime", "tokenizers"}


class NeedsExtra(Exception):
    """Not an ImportError, which a module might catch and remember."""


class ExtrasBlocker:
    def find_spec(self, name, path, target=None):
        if name in EXTRAS:
            raise NeedsExtra(name)


def import_modules(package):
    """Import every module in `package` that needs no extra. A broken one fails in the child that uses it."""
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if not found.name.endswith(".__main__"):
            with contextlib.suppress(Exception):
                module = importlib.import_module(found.name)
                if found.ispkg:
                    import_modules(module)


def serve():
    """Answer until the client leaves. In a forked child, return its request and its standard streams."""
    with socket.socket(fileno=os.dup(0)) as client, client.makefile("rb") as lines:
        while True:
            marker, streams, _flags, _address = socket.recv_fds(client, 1, 3)
            if not marker:
                os._exit(0)
            request = json.loads(lines.readline())
            if "poll" in request:
                ended, status = os.waitpid(request["poll"], os.WNOHANG)
                reply = os.waitstatus_to_exitcode(status) if ended else None
            elif (reply := os.fork()) == 0:
                return request, streams
            for stream in streams:
                os.close(stream)
            client.sendall(json.dumps(reply).encode() + b"\n")


def reopen(stream, buffering=-1):
    """A stream object remembers what kind of file it was first opened on."""
    return open(stream.fileno(), stream.mode, buffering, stream.encoding, stream.errors, "\n", closefd=False)


def become(request, streams):
    """Take on what a new process would have been given."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = sys.__stdin__ = reopen(sys.stdin)
    sys.stdout = sys.__stdout__ = reopen(sys.stdout)
    sys.stderr = sys.__stderr__ = reopen(sys.stderr, buffering=1)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    sys.argv = request["args"]


def leave(exit_codes):
    """Skip the last step of Python's exit, taking the modules apart, which costs as much as a short command."""
    if exit_codes and isinstance(exit_codes[0], int):
        gc.collect()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(exit_codes[0])


if __name__ == "__main__":
    atexit.register(leave, exit_codes := [])  # The first to be registered runs last.
    sys.meta_path.insert(0, blocker := ExtrasBlocker())
    import_modules(omwatch)
    sys.meta_path.remove(blocker)
    main = importlib.metadata.distribution("omwatch").entry_points["omwatch"].load()
    gc.freeze()  # A collection in a child would otherwise copy every page.
    become(*serve())
    try:
        sys.exit(main())
    except SystemExit as ending:
        exit_codes.append(ending.code or 0)
        raise

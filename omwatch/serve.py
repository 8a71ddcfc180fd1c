"""The daemon's life: take the lock, open the archive, look around, listen, and leave nothing behind."""

from __future__ import annotations

import contextlib
import gc
import itertools
import logging
import os
import re
import resource
import select
import signal
import socket
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from omwatch import __version__, protocol
from omwatch.daemon import idle
from omwatch.daemon.engine import Engine
from omwatch.daemon.server import MAX_CONNECTIONS, Server
from omwatch.errors import OmwatchError, Refused
from omwatch.notes import journal
from omwatch.operations.core import registry, version
from omwatch.operations.core.process_stats import ProcessStats
from omwatch.operations.core.runtime import Runtime
from omwatch.paths import Paths, shorten, write_atomically
from omwatch.protocol import Reply
from omwatch.store import database
from omwatch.system import last_config, lock, manifest
from omwatch.system.launcher import runnable
from omwatch.system.policy import refuse_laxer_config
from omwatch.system.text import read_json
from omwatch.system.threads import Threads

log = logging.getLogger(__name__)

_BEATS_PER_COMMIT_RETRY = 10
_BEATS_PER_PACKAGE_CHECK = 5
_ENDINGS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class _Stop(BaseException):
    pass


def run(paths: Paths, is_abandoned: Callable[[], bool]) -> None:
    """Run until a signal says to stop, or nothing has a use for it any more."""
    try:
        _run(paths, is_abandoned)
    except Exception as error:
        explained = database.explain(error, paths.archive)
        if not isinstance(error, lock.DaemonRunning):
            log.error("Ended: %s", explained, extra={"fatal": True})
        if not _would_be_restarted_in_vain(explained):
            raise explained from None
        log.info(
            "%s: %s", runnable("The service stands down until the next `omwatch start`"), explained.cause
        )
        _tell_systemd_ready()  # or it counts even this exit as a failure


def _would_be_restarted_in_vain(error: OmwatchError) -> bool:
    """Whether a restart would fail again.

    systemd can be told to spare the exit code of a refusal, and launchd cannot.
    """
    under_launchd = os.environ.get("XPC_SERVICE_NAME", "").startswith("local.omwatch")
    if isinstance(error, lock.DaemonRunning):
        return under_launchd or "NOTIFY_SOCKET" in os.environ
    return under_launchd and isinstance(error, Refused | database.UnusableArchive)


def _run(paths: Paths, is_abandoned: Callable[[], bool]) -> None:
    build = version.build()  # first, since an upgrade may come while this waits for the lock
    settings = last_config.load(paths)
    refuse_laxer_config(paths, manifest.read(paths))
    gc.freeze()  # the modules are here to stay, and would be most of each collection
    idle.share_one_heap()
    _allow_descriptors(4 * MAX_CONNECTIONS)
    for number in _ENDINGS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:  # as under nohup
            signal.signal(number, _stop)
    with contextlib.suppress(_Stop), contextlib.ExitStack() as stack:
        stack.enter_context(lock.hold(paths, "daemon", _announce_wait))
        with contextlib.suppress(OSError):
            paths.stop_marker.unlink()
        threads = Threads()
        engine = stack.enter_context(Engine(paths, settings, threads, in_command=False))
        log.info("omwatch %s is archiving to %s", __version__, shorten(paths.archive))
        if not settings.lean_ctx.locate():
            log.info(
                "Lean Context is %s; all else works", "not installed" if settings.lean_ctx.enabled else "off"
            )
        engine.watch()
        runtime = Runtime(paths, settings, engine.readers, engine, ProcessStats())
        server = stack.enter_context(Server(paths.prepare_socket, partial(_answer, runtime), threads))
        endpoint = _Endpoint(paths.endpoint, build)
        stack.callback(endpoint.withdraw)
        endpoint.publish(server.path)
        _tell_systemd_ready()
        for beat in _heartbeats(engine):
            engine.check_in_place()
            _keep_listening(server)
            endpoint.publish(server.path)
            if beat % _BEATS_PER_COMMIT_RETRY == 0:
                _catch_up_on_commits(paths.store(runtime.config.store), threads)
            if beat % _BEATS_PER_PACKAGE_CHECK == 0 and beat and is_abandoned():
                log.info("The Pi package has been removed. All data is kept")
                break
    log.info("Stopped")


def _answer(runtime: Runtime, line: bytes) -> Reply:
    """Modules are imported on first use, so after an upgrade a request can fail on code that does not fit."""
    try:
        reply = registry.answer(runtime, line)
    except Exception as error:
        reply = protocol.failure(database.explain(error, runtime.paths.archive))
    if not reply["ok"] and reply["error"]["code"] == "internal" and (cause := version.problem(runtime.paths)):
        return protocol.failure(cause)
    return reply


def _keep_listening(server: Server) -> None:
    try:
        if server.stay_reachable():
            log.info("The socket was taken away; listening again at %s", server.path)
    except (OSError, OmwatchError) as error:
        log.error("The socket was taken away, and cannot be made again yet: %s", error)


def _catch_up_on_commits(store: Path, threads: Threads) -> None:
    if journal.has_pending_commits(store):
        threads.start("commits", partial(journal.retry, store))


def _tell_systemd_ready() -> None:
    if address := os.environ.pop("NOTIFY_SOCKET", None):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(b"READY=1", re.sub("^@", "\0", address))


class _Endpoint:
    """The file that tells clients where the socket is."""

    def __init__(self, path: Path, build: str) -> None:
        self._path, self._build = path, build
        self._checked: tuple[Path, int, int, int] | None = None
        """The socket that the file was last seen to name, with the file's inode, size and ctime then."""

    def publish(self, address: Path) -> None:
        """Costs one stat while the file says so already. On a full disk it cannot be written."""
        try:
            found = os.stat(self._path)
            now = address, found.st_ino, found.st_size, found.st_ctime_ns
        except OSError:
            now = None
        if now and now == self._checked:
            return
        fields = {
            "socket": str(address),
            "pid": os.getpid(),
            "protocol": protocol.VERSION,
            "version": __version__,
            "build": self._build,
            "package": version.PACKAGE,
        }
        if read_json(self._path) == fields:
            self._checked = now
            return
        try:
            write_atomically(self._path, protocol.encode(fields))
        except OSError as error:
            log.error("Cannot write %s, so no client can connect yet: %s", self._path, error.strerror)

    def withdraw(self) -> None:
        with contextlib.suppress(OSError):
            if read_json(self._path).get("pid") == os.getpid():
                self._path.unlink()


def _heartbeats(engine: Engine) -> Iterator[int]:
    # A signal can land on any thread, which would not interrupt this one's wait without the wake-up pipe.
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable)
    for beat in itertools.count():
        if select.select([readable], [], [], engine.check_seconds)[0]:
            os.read(readable, 1)
        yield beat


def _stop(*_: object) -> None:
    for number in _ENDINGS:
        signal.signal(number, signal.SIG_IGN)
    raise _Stop


def _announce_wait(holder: lock.Holder) -> None:
    log.info("Waiting for another omwatch command (pid %d) to finish", holder.pid)


def _allow_descriptors(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:  # macOS starts processes with 256
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))

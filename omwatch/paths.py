"""Where omwatch keeps its files. Everything that belongs to one daemon hangs off the agent directory.

Every command imports this module, so it imports little until it must.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import stat
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from omwatch.errors import OmwatchError

if TYPE_CHECKING:
    from platformdirs import PlatformDirsABC

MAX_SOCKET_PATH = 103  # macOS allows 104 bytes with the final NUL
SERVES = "serves"  # a key in the manifest of a copy for Oh-My-Pi


class Paths(NamedTuple):
    agent: Path

    @classmethod
    def from_environment(cls) -> Paths:
        if named := os.environ.get("OMWATCH_AGENT_DIR"):
            return cls._at(named)
        own = os.environ.get("PI_CODING_AGENT_DIR")
        return cls._at(_served_from(own)) if own else cls.usual()

    @classmethod
    def usual(cls) -> Paths:
        """Where Pi has the agent directory unless told otherwise."""
        return cls._at("~/.pi/agent")

    @classmethod
    def _at(cls, named: str) -> Paths:
        return cls(Path(os.path.realpath(os.path.expanduser(named))))

    @property
    def instance(self) -> str:
        """Tells apart the sockets, logs and services of two agent directories."""
        import hashlib

        return hashlib.sha256(os.fsencode(self.agent)).hexdigest()[:8]

    @property
    def is_usual(self) -> bool:
        return self == self.usual()

    @property
    def sessions(self) -> Path:
        return self.agent / "sessions"

    @property
    def state(self) -> Path:
        return self.agent / "observational-memory"

    @property
    def archive(self) -> Path:
        return self.state / "evidence.sqlite"

    @property
    def tombstones(self) -> Path:
        return self.state / "tombstones.jsonl"

    @property
    def levels(self) -> Path:
        return self.state / "privacy.json"

    @property
    def safety_copy(self) -> Path:
        return self.state / "safety.sqlite"

    @property
    def salvaged(self) -> Path:
        """What `repair` could read of a corrupt archive, until it has been merged."""
        return self.state / "salvaged.sqlite"

    @property
    def damaged_archive(self) -> Path:
        """Where `repair` leaves a corrupt archive. The next erasure deletes it."""
        return self.state / "damaged.sqlite"

    @property
    def last_blocks(self) -> Path:
        return self.state / "last-blocks"

    @property
    def stores_with_core_notes(self) -> Path:
        """A folder with an empty file for each such store. While it has none, Pi need not ask for any."""
        return self.state / "core-notes"

    @property
    def given_log(self) -> Path:
        return _platform().user_log_path / f"given-{self.instance}.jsonl"

    @property
    def endpoint(self) -> Path:
        return self.state / "omwatch.json"

    @property
    def lock(self) -> Path:
        return self.state / "omwatch.lock"

    @property
    def config(self) -> Path:
        return _settled(_platform().user_config_path, "XDG_CONFIG_HOME", "config.toml")

    @property
    def log(self) -> Path:
        return _platform().user_log_path / f"daemon-{self.instance}.log"

    @property
    def extension(self) -> Path:
        return self.agent / "extensions" / "omwatch"

    @property
    def audit(self) -> Path:
        return _platform().user_log_path / f"audit-{self.instance}.jsonl"

    def store(self, configured: str) -> Path:
        """The notes' folder: `OMWATCH_STORE`, else the config's `store`, else the usual place."""
        named = os.environ.get("OMWATCH_STORE") or configured
        return Path(absolute(named)) if named else self.usual_store

    @property
    def usual_store(self) -> Path:
        return _settled(_platform().user_data_path, "XDG_DATA_HOME", "notes")

    @property
    def model(self) -> Path:
        return _settled(_platform().user_data_path, "XDG_DATA_HOME", "model")

    @property
    def usage(self) -> Path:
        return self.state / "usage.json"

    @property
    def told_marker(self) -> Path:
        """Left by the first `status` that says, after an upgrade, that conversations are now kept."""
        return self.state / "omwatch.told"

    @property
    def stop_marker(self) -> Path:
        """Left by `omwatch stop`, so that Pi does not start the daemon again."""
        return self.state / "omwatch.stopped"

    def prepare_state(self) -> None:
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.state.stat().st_mode & 0o077:
            self.state.chmod(0o700)

    def prepare_socket(self) -> Path:
        """Make a private folder for the socket, and return the socket's path."""
        runtime = fallback = Path(f"/tmp/omwatch-{os.getuid()}")
        # platformdirs warns when XDG_RUNTIME_DIR is unset, and raises for a folder that it finds unsafe.
        with warnings.catch_warnings(), contextlib.suppress(OSError):
            warnings.simplefilter("ignore")
            runtime = _platform().user_runtime_path
        for folder in (runtime, fallback):
            socket = folder / f"{self.instance}.sock"
            if len(os.fsencode(socket)) <= MAX_SOCKET_PATH and _make_private(folder):
                return socket
        raise OmwatchError(
            "no_socket",
            f"Neither {runtime} nor {fallback} can hold a private socket.",
            "Set XDG_RUNTIME_DIR to a short path that you own.",
        )


def _served_from(agent: str) -> str:
    """PI_CODING_AGENT_DIR may be Oh-My-Pi's directory, whose copy of the extension then names Pi's."""
    from omwatch.system.text import read_json

    served = read_json(Paths(Path(os.path.expanduser(agent))).extension / "install.json").get(SERVES)
    return served if isinstance(served, str) else agent


def _platform() -> PlatformDirsABC:
    import platformdirs

    return platformdirs.PlatformDirs("omwatch")


def _settled(usual: Path, variable: str, name: str) -> Path:
    """Choose the folder that exists. On macOS, platformdirs 4.3 ignores the XDG variables and 4.16 obeys them."""
    base, on_macos = os.environ.get(variable, ""), sys.platform == "darwin"
    if not (on_macos and os.path.isabs(base)):
        return usual / name
    named, native = Path(base, "omwatch", name), Path.home() / "Library/Application Support/omwatch" / name
    return native if native.exists() and not named.exists() else named


def _make_private(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid():
            return False
        folder.chmod(0o700)
    except OSError:
        return False
    return True


def spare_of(path: Path) -> Path:
    """Where the second copy of a small file is kept, so that losing one of the two loses no decision."""
    return path.with_name(f"{path.name}.spare")


def read_if_present(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file so that a reader, or a crash, sees the old content or the new."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(data)
            file.flush()
            _sync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # not every folder can be opened, or synced
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            _sync(folder)
        finally:
            os.close(folder)


def _sync(descriptor: int) -> None:
    # On macOS `fsync` leaves the data in the drive's cache. Network and FAT volumes there refuse the stronger call.
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def shorten(path: str | Path) -> str:
    """A path for display, with `~` for the home folder."""
    text, home = str(path), os.path.expanduser("~")
    return "~" + text[len(home) :] if f"{text}/".startswith(f"{home}/") else text

"""The interface through which omwatch reads any agent's history.

A *ledger* is one stored session, and is named by a path. That is its file, or for an agent that keeps many sessions
in one database, the database's path followed by `/` and the session's id. No source ever writes to its agent's files.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from omwatch.model.entry import Entry, Found, Head
from omwatch.model.message import MessageContent
from omwatch.paths import Paths


class NotALedger(Exception):
    """The path holds no session. The message says why."""


class Stamp(NamedTuple):
    """A ledger is read again when its stamp changes. For a file, this is what `stat` shows.

    A database gives its own numbers, such as a row count as `size` and the time of the last update as `mtime_ns`.
    """

    size: int
    mtime_ns: int
    inode: int

    @classmethod
    def of(cls, found: os.stat_result) -> Stamp:
        return cls(found.st_size, found.st_mtime_ns, found.st_ino & (2**63 - 1))  # SQLite's widest integer


class Batch(NamedTuple):
    found: list[Found]
    cursor: str
    """Where the next read starts. Only its source understands it. It is committed with what was found."""
    progress: int
    """How much of the reader's `size` has been read."""


class McpSettings(NamedTuple):
    """An agent's list of MCP servers for all projects. `PROGRAM mcp add NAME --env K=V -- COMMAND` adds to it."""

    file: Path
    table: str
    """The key under which the file lists the servers."""
    scope: tuple[str, ...] = ()
    """The options that make `mcp add` and `mcp remove` use this file."""
    program_comes_first: bool = False
    """Whether `mcp add` takes the server's program straight after its name, and only its arguments after `--`."""
    has_remove_command: bool = True


class HookSettings(NamedTuple):
    """An agent's hooks for all projects, in the form that Claude Code and Codex share."""

    file: Path
    context_events: tuple[str, ...]
    """The events that the part `context` needs. `SessionStart` is always hooked."""
    needs_trust: bool = False
    """Whether the agent runs a hook only once its user has approved it."""
    search_rule: str | None = None
    """The entry in `permissions.allow` that lets the agent search without asking."""


class Reader(ABC):
    """One ledger as it was when it was opened. Later changes are left for the next reader."""

    stamp: Stamp

    @abstractmethod
    def head(self) -> Head | None:
        """Whose session it is, or None if it is too early to tell. Raises `NotALedger` if it is no session."""

    @abstractmethod
    def read(self, head: Head, cursor: str, stride: Callable[[], int]) -> Iterator[Batch]:
        """Yield what follows `cursor`, which is '' at the start.

        A batch should take a few milliseconds, times `stride()`, since a flush waits for the one in hand.
        """

    @property
    def size(self) -> int:
        return self.stamp.size

    def prepare(self, scratch: Path, head_only: bool = False) -> Iterator[None]:
        """Do any slow work that comes before `head`, in short steps."""
        return iter(())

    def change_before(self, head: Head, cursor: str, last_stamp: Stamp) -> str | None:
        """If what was read up to `cursor` has changed since, say how. The ledger is then read from its start."""
        return None

    def sessions_named(self, last_stamp: Stamp) -> Iterable[str]:
        """For a file that holds the titles of sessions and no session: the ids of those that it has newly named."""
        return ()

    def contains(self, marks: tuple[bytes, ...]) -> Iterator[bool]:
        """A quick scan: for each stretch of the ledger, whether it may hold any of `marks`."""
        yield True

    def entry_at(self, offset: int, length: int) -> Entry | None:
        """Read one entry again, as the evidence of a record."""
        return None


class Source(ABC):
    @abstractmethod
    def roots(self, paths: Paths) -> list[str]:
        """The folders and single files to watch. They may start with `~`."""

    @abstractmethod
    def holds(self, path: str) -> bool:
        """Whether the name is that of one of its files or ledgers."""

    @abstractmethod
    def discover(self, path: str) -> Iterable[tuple[str, Stamp]]:
        """The ledgers in a file that it holds. For a ledger's own path, just that one. Nothing if it is gone."""

    @abstractmethod
    def open(self, path: str) -> AbstractContextManager[Reader]:
        """Raises `FileNotFoundError` if the ledger is gone."""

    @abstractmethod
    def message_in(self, entry: Entry) -> MessageContent:
        """What the entry adds to the conversation."""

    def related_paths(self, session_id: str, near: str) -> list[str]:
        """Where the session with this id is, given the path of a ledger that names it as its parent."""
        return []

    def resume_command(self, session_id: str, path: str) -> list[str] | None:
        """The command that continues the session, run in its folder."""
        return None

    def mcp_settings(self, variables: Mapping[str, str]) -> McpSettings | None:
        """Where the agent lists its MCP servers, under these environment variables."""
        return None

    def hook_settings(self, variables: Mapping[str, str]) -> HookSettings | None:
        return None

    def untrusted_hooks(self, program: str) -> list[str]:
        """The commands of the hooks that the agent will not run until its user approves them."""
        return []

    def problems(self, paths: Paths) -> Iterable[str]:
        """For `doctor`: sentences on any history that is in a form this version cannot read."""
        return ()


def in_profile(variable: str, home: str, usual_home: str, command: list[str]) -> list[str]:
    """An agent finds a session under another profile only if a variable names that profile's folder."""
    is_usual = os.path.realpath(home) == os.path.realpath(os.path.expanduser(usual_home))
    return command if is_usual else ["env", f"{variable}={home}", *command]

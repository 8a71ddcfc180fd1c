"""`projects.jsonl`: what each project's folder was when it was last seen, and the ties between projects.

It is a file beside the archive, so that a rebuilt archive groups the same way. Any process may append to it. Of two
lines about one thing the later holds, wherever they stand, so two machines' files merge as a union of lines.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextvars import ContextVar
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from omwatch.paths import read_if_present, spare_of, write_atomically
from omwatch.repositories.project import Project

FILE = "projects.jsonl"


class Folder(NamedTuple):
    root: str
    era: str = ""
    git_dir: str | None = None
    """The git directory, followed by the era of its main checkout."""
    origin: str | None = None
    remote: str | None = None
    """The name that its notes are filed under."""
    mark: str | None = None
    """See `FolderIdentity.mark`."""
    last_step: str | None = None
    """See `checkout.last_step`."""
    is_side: bool = False
    superproject: str | None = None
    """An id."""
    since: float = 0.0
    """When its era began."""

    @property
    def project(self) -> Project:
        return Project(Path(self.root), self.era)


class Tie(StrEnum):
    LINKED = "linked"
    MOVED = "moved"
    """The first was moved to the second."""
    APART = "apart"
    """The user unlinked the second from the first."""
    EARLIER = "earlier"
    """The first reads the second, as it did in release 0.1."""


class Pair(NamedTuple):
    tie: Tie
    first: str
    second: str

    @property
    def ends(self) -> tuple[str, str]:
        return self.first, self.second


_KEYS = ("root", "git_dir", "origin", "remote", "mark", "last_step", "superproject")
_FIELD_TYPES = {"is_side": (bool,), "since": (int, float)}


class ProjectRegistry:
    """Thread-safe. Methods return copies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._start_afresh(-1)

    def _start_afresh(self, inode: int) -> None:
        self._inode, self._offset = inode, 0
        self._folders: dict[str, tuple[float, Folder]] = {}
        self._index: dict[tuple[str, str], dict[str, None]] = {}
        self._pairs: dict[str, dict[str, tuple[float, Pair]]] = {}
        self._remotes: dict[str, tuple[str, ...]] = {}
        self._homes: dict[str, float] = {}
        self._regrouped: list[tuple[int, str]] = []
        self.damaged_lines = 0
        self._lost: dict[bytes, None] = {}
        self._unsaved: list[bytes] = []
        self.groups: dict[str, frozenset[str]] = {}
        """A cache for `grouping`, by project id. It is emptied whenever a group could have changed."""

    def folder(self, project_id: str) -> Folder | None:
        found = self._folders.get(project_id)
        return found[1] if found else None

    def having(self, key: str, value: str | None) -> list[str]:
        """The ids of the projects with this fact. For `mark` and `remote`, of those that ever had it."""
        with self._lock:
            ids = list(self._index.get((key, value or ""), ()))
            return [
                id for id in ids if key in ("mark", "remote") or getattr(self._folders[id][1], key) == value
            ]

    def remotes_of(self, project_id: str) -> list[str]:
        """Every remote that it has had."""
        return list(self._remotes.get(project_id, ()))

    def pairs(self, project_id: str) -> list[Pair]:
        with self._lock:
            return [pair for _, pair in self._pairs.get(project_id, {}).values()]

    @property
    def homes(self) -> dict[str, float]:
        """Every home folder that has been used, with when an archive of release 0.1 was first opened in it, or 0."""
        return self._homes.copy()

    @property
    def position(self) -> str:
        return f"{self._inode} {self._offset}"

    def regrouped_since(self, position: str | None) -> set[str]:
        """The projects whose ties may have changed."""
        inode, offset = map(int, (position or "0 0").split())
        with self._lock:
            is_same_file = inode == self._inode and offset <= self._offset
            return {id for end, id in self._regrouped if end > offset or not is_same_file}

    def put(self, folder: Folder) -> None:
        if self.folder(folder.project.id) != folder:
            facts = {name: value for name, value in folder._asdict().items() if value}
            self._append({"project": folder.project.id, **facts}, self._folders.get(folder.project.id))
        elif self._unsaved:
            with self._lock, contextlib.suppress(OSError):
                self._write([])

    def tie(self, tie: Tie, first: str, second: str) -> None:
        """Raises if a link or an unlink, which the user asked for, cannot be stored."""
        line = {"tie": tie, "first": first, "second": second}
        self._append(line, self._pairs.get(first, {}).get(second), must_save=tie in (Tie.LINKED, Tie.APART))

    def note_home(self, home: Path, upgraded_at: float = 0.0) -> None:
        if self._homes.get(str(home), -1) < upgraded_at:
            self._append({"home": str(home), "upgraded_at": upgraded_at}, None)

    def merge(self, lines: Iterable[bytes]) -> None:
        """Add those of another record's lines that this one lacks."""
        with self._lock:
            known = {b"", *(self.path.read_bytes().split(b"\n") if self.path.exists() else ())}
            if new := [line for line in dict.fromkeys(map(bytes.strip, lines)) if line not in known]:
                self._write(new)

    def _append(
        self, fields: dict[str, Any], outdated: tuple[float, object] | None, must_save: bool = False
    ) -> None:
        # It must win over the line that it corrects, even if that came from a clock that is ahead.
        at = max(round(time.time(), 3), outdated[0] + 0.001 if outdated else 0)
        line = json.dumps({**fields, "at": at}).encode()
        with self._lock:
            try:
                self._write([line])
            except OSError:
                if must_save:
                    raise
                self._take(line)  # it holds in this process, and the next one looks for itself
                self._unsaved.append(line)

    def _write(self, lines: list[bytes]) -> None:
        lines = [*self._unsaved, *lines]
        _append_lines(self.path, lines)
        self._unsaved = []
        with contextlib.suppress(OSError):  # `heal` makes up for it
            _append_lines(spare_of(self.path), lines)
        self.catch_up()

    def heal(self, drop_damaged: bool = False) -> None:
        """Give the file and its spare each the lines that only the other has."""
        with self._lock:
            if not drop_damaged and read_if_present(self.path) == read_if_present(spare_of(self.path)):
                return
            own, spare = _sound_lines(self.path), _sound_lines(spare_of(self.path))
            if drop_damaged:
                write_atomically(self.path, content(self.path))
            elif lost := [line for line in spare if line not in own]:
                _append_lines(self.path, lost)
            if unspared := [line for line in own if line not in spare]:
                _append_lines(spare_of(self.path), unspared)
            self.catch_up()

    @property
    def has_lost_lines(self) -> bool:
        return bool(self._lost)

    def catch_up(self) -> None:
        """Costs one stat unless the file has changed. Lines that it has lost are read from its spare."""
        with self._lock:
            try:
                found = os.stat(self.path)
                inode, size = found.st_ino, found.st_size
            except (FileNotFoundError, NotADirectoryError):
                inode = size = 0
            if is_new := inode != self._inode or size < self._offset:
                self._start_afresh(inode)
            lines = []
            if size > self._offset:
                with self.path.open("rb") as file:
                    file.seek(self._offset)
                    lines = file.read().split(b"\n")[:-1]
            for line in lines:
                self._offset += len(line) + 1
                self._take(line)
            if is_new:
                self._lost = _sound_lines(spare_of(self.path), but_for=set(lines))
                for line in self._lost:
                    self._take(line)
            elif self._lost:
                self._lost = {line: None for line in self._lost if line not in lines}

    def _take(self, line: bytes) -> None:
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            fields = json.loads(line)
            if "home" in fields:
                self._homes[fields["home"]] = max(
                    float(fields["upgraded_at"]), self._homes.get(fields["home"], 0)
                )
            elif "tie" in fields:
                self._take_pair(
                    float(fields["at"]), Pair(Tie(fields["tie"]), fields["first"], fields["second"])
                )
            else:
                self._take_folder(float(fields["at"]), _folder(fields))
            return
        self.damaged_lines += bool(line.strip())

    def _take_pair(self, at: float, pair: Pair) -> None:
        if (at, pair) > self._pairs.get(pair.first, {}).get(pair.second, (0,)):
            for one, other in (pair.ends, (pair.second, pair.first)):
                self._pairs.setdefault(one, {})[other] = at, pair
                self._note_regrouped(one)

    def _take_folder(self, at: float, folder: Folder) -> None:
        id = folder.project.id
        seen_at, before = self._folders.get(id, (0, None))
        if before is None or (at, repr(folder)) > (seen_at, repr(before)):
            self._folders[id] = at, folder
            if before is None or before._replace(mark=folder.mark, last_step=folder.last_step) != folder:
                self._note_regrouped(id)
        if folder.remote and folder.remote not in self._remotes.get(id, ()):
            self._remotes[id] = (*self._remotes.get(id, ()), folder.remote)
        for key in _KEYS:
            if value := getattr(folder, key):
                self._index.setdefault((key, value), {})[id] = None

    def _note_regrouped(self, project_id: str) -> None:
        self._regrouped.append((self._offset, project_id))
        self.groups = {}


def content(path: Path) -> bytes:
    """The lines of the file and of its spare that can be read."""
    return b"".join(line + b"\n" for line in _sound_lines(path) | _sound_lines(spare_of(path)))


def _sound_lines(path: Path, but_for: Collection[bytes] = ()) -> dict[bytes, None]:
    """The file's lines that can be read, in order."""
    lines: dict[bytes, None] = {}
    probe = ProjectRegistry(path)
    for line in read_if_present(path).split(b"\n")[:-1]:
        if line.strip() and line not in but_for:
            before = probe.damaged_lines
            probe._take(line)
            if probe.damaged_lines == before:
                lines[line] = None
    return lines


def _append_lines(path: Path, lines: list[bytes]) -> None:
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "rb+", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        is_torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" * is_torn + b"".join(line + b"\n" for line in lines))


def _folder(fields: dict[str, Any]) -> Folder:
    known = {name: fields[name] for name in Folder._fields if name in fields}
    if not all(isinstance(value, _FIELD_TYPES.get(name, str)) for name, value in known.items()):
        raise TypeError
    return Folder(**known)


class _Preview(ProjectRegistry):
    """Starts as a view of the shared registry. What is added to it stays in a private copy, and is never saved."""

    def __init__(self, shared: ProjectRegistry) -> None:
        vars(self).update(vars(shared))
        self._shared: ProjectRegistry | None = shared

    def catch_up(self) -> None:
        if self._shared:
            self._shared.catch_up()
            vars(self).update(vars(self._shared))

    def _write(self, lines: list[bytes]) -> None:
        if lines and self._shared:
            unsaved, self._shared, self._lock = self._unsaved, None, threading.RLock()
            self._start_afresh(-1)
            super().catch_up()
            lines = [*unsaved, *lines]
        for line in lines:
            self._take(line)


_previews: ContextVar[dict[Path, ProjectRegistry] | None] = ContextVar("previews", default=None)


@contextlib.contextmanager
def previewing() -> Iterator[None]:
    """For an operation that only reads. It sees a folder that is new or has moved as it is, and records nothing."""
    token = _previews.set({})
    try:
        yield
    finally:
        _previews.reset(token)


def read(state: Path) -> ProjectRegistry:
    """The registry in the archive's folder, as it is now."""
    record = _shared(state)
    if (previews := _previews.get()) is not None:
        record = previews.get(state) or previews.setdefault(state, _Preview(record))
    record.catch_up()
    return record


def has_unsaved_changes(state: Path) -> bool:
    """Whether the current preview differs from what is recorded."""
    return isinstance(preview := read(state), _Preview) and preview._shared is None


@functools.lru_cache(maxsize=8)
def _shared(state: Path) -> ProjectRegistry:
    return ProjectRegistry(state / FILE)

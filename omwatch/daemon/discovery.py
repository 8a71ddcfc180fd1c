"""Finding ledgers, and which of them changed, with nothing but directory listings and stats."""

from __future__ import annotations

import functools
import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from omwatch.agents import AGENTS, DEFAULT_AGENT
from omwatch.paths import Paths
from omwatch.sources import loader
from omwatch.sources.source import Stamp
from omwatch.system.config import Config
from omwatch.system.policy import Policy

_MTIME_GRAIN_NS = 2 * 10**9  # that of FAT, which has the coarsest

Known = Mapping[str, Stamp | None]
"""The stamp at which each ledger was read to its end, or None if it was not, by real path."""


@dataclass
class ScanResult:
    known: Known
    """What the ledgers were compared with."""
    files: int = 0
    is_complete: bool = True
    """False if only some of the ledgers were looked at."""
    changed: dict[str, Stamp | None] = field(default_factory=dict)
    """The stamp is None for a ledger that is gone or cannot be reached."""
    folders: dict[str, int] = field(default_factory=dict)
    """The mtime of each folder walked."""
    unreadable: dict[str, str] = field(default_factory=dict)
    has_links: bool = False


class Listing(NamedTuple):
    """The folders of an earlier survey, with their mtimes."""

    folders: Mapping[str, int]
    began_ns: int

    def sort_out(self, roots: tuple[str, ...]) -> tuple[dict[str, int], list[str]]:
        """Split the folders that are still under the roots into unchanged ones and ones to list again."""
        # A folder that had only just changed may have changed again without getting another mtime.
        unchanged, others, settled = {}, [], self.began_ns - _MTIME_GRAIN_NS
        for path, mtime in self.folders.items():
            if not within(path, roots):
                continue
            if mtime <= settled and mtime_of(path) == mtime:
                unchanged[path] = mtime
            elif os.path.realpath(path) == path:  # else a link has taken its place, which its parent shows
                others.append(path)
        return unchanged, others


def roots(paths: Paths, config: Config) -> list[str]:
    """The real paths of the folders, or single files, to look in."""
    agents = filter(Policy.load(paths, config).reads, AGENTS)
    usual = [root for agent in agents for root in loader.source_of(agent).roots(paths)]
    named = [os.path.expanduser(folder) for folder in (*usual, *config.watch)]
    # A relative `sessionDir` is in a different place for each project. Flushes name those ledgers.
    return list(dict.fromkeys(os.path.realpath(folder) for folder in named if os.path.isabs(folder)))


def ledgers_in(path: str) -> list[str]:
    """The ledgers that a change to this file may have touched."""
    source = loader.holder_of(path)
    return [ledger for ledger, _ in (source.discover(path) if source else ())] or [path]


def within(path: str, folders: tuple[str, ...]) -> bool:
    return f"{path}/".startswith(_prefixes(folders))


@functools.lru_cache(maxsize=4)
def _prefixes(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{folder.rstrip('/')}/" for folder in folders)


def mtime_of(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


def survey(
    folders: Sequence[str], known: Known, also: Iterable[str] = (), earlier: Listing | None = None
) -> ScanResult:
    """Compare the ledgers under `folders`, and those in `also`, with what is known.

    A folder that is unchanged since `earlier` is not listed, so its ledgers must be in `also`.
    """
    # Only what changed is kept, since a second copy of the rest costs megabytes.
    found, unseen = ScanResult(known), set(known)
    found.folders, stale = earlier.sort_out(tuple(folders)) if earlier else ({}, [])

    def is_new(path: str) -> bool:
        return path in unseen or not (path in known or path in found.changed)

    def compare(path: str, stamp: Stamp | None) -> None:
        unseen.discard(path)
        found.files += stamp is not None
        if stamp is None or stamp != known.get(path):
            found.changed[path] = stamp

    for folder in (*folders, *stale):
        for path, stamp in _walk(folder, found):
            if is_new(path):
                compare(path, stamp)
    for path in also:
        if path in unseen and _is_as(path, known[path]):
            unseen.remove(path)
            found.files += 1
        elif is_new(path) and ((stamp := loader.stamp_of(path)) or path in known or _denied(path)):
            compare(path, stamp)
    return found


def _is_as(path: str, stamp: Stamp | None) -> bool:
    """This is most of what an idle daemon does, and making a `Stamp` would add a third to it."""
    try:
        found = os.stat(path)
    except OSError:
        return False
    return (found.st_size, found.st_mtime_ns, found.st_ino) == stamp


def unread_bytes(before: Stamp | None, now: Stamp | None) -> int:
    if now is None or now == before:
        return 0
    grew = before is not None and before.inode == now.inode and before.size < now.size
    return now.size - before.size if before and grew else now.size


def _walk(root: str, found: ScanResult) -> Iterator[tuple[str, Stamp | None]]:
    pending = [root]
    while pending:
        if (folder := pending.pop()) in found.folders:  # symbolic links can make a loop
            continue
        try:
            status = os.stat(folder)
            if not stat.S_ISDIR(status.st_mode):
                yield from (loader.holder_of(folder) or loader.source_of(DEFAULT_AGENT)).discover(folder)
                continue
            found.folders[folder] = status.st_mtime_ns
            entries = list(os.scandir(folder))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            found.unreadable[folder] = error.strerror or str(error)
            continue
        for entry in entries:
            found.has_links |= entry.is_symlink()
            path = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
            if _is_folder(entry):
                pending.append(path)
            elif source := loader.holder_of(entry.path):
                yield from (ledgers := list(source.discover(path)))
                if not (ledgers or os.path.exists(path)) and (not entry.is_symlink() or _denied(path)):
                    yield path, None


def _denied(path: str) -> bool:
    """Such a path is visited, so that it shows in status and is tried again."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False

"""Whether most of the code that an exchange or a session wrote is gone from the repository."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections import defaultdict
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.lookup.view import View
from omwatch.model.added_lines import UNKNOWN_FILE, AddedLines
from omwatch.repositories import checkout
from omwatch.repositories.history import Repository
from omwatch.store import added_lines, events, messages, sessions
from omwatch.store.ledgers import SessionKey

_FILES, _MAX_BYTES = 12, 1 << 20
_RENAMING_COMMITS = 1000
_GIT_SECONDS, _REMEMBERED_SECONDS = 0.2, 300


def has_changed(view: View, session: SessionKey, entry_id: str | None = None) -> bool:
    """For that entry's exchange, or without one for the whole session."""
    root, stored = view.project.root, sessions.find(view.db, session)
    if not (stored and session.project_id in view.repository and os.path.isdir(root)):
        return False
    exchanges = [message.exchange for message in messages.of_entries(view.db, session, [entry_id or ""])]
    if entry_id and not exchanges:
        return False
    hidden, written = {message.key for message in view.hidden_messages}, defaultdict[str, set[int]](set)
    for key, added in added_lines.of_session(view.db, stored, *exchanges):
        if added.path != UNKNOWN_FILE and not added.path.startswith(("/", "~")) and key not in hidden:
            written[added.path].update(added.digests)
    largest = dict(sorted(written.items(), key=lambda pair: len(pair[1]), reverse=True)[:_FILES])
    if not _is_mostly_gone(root, largest, {}):
        return False
    # Git is asked only now: the files may have other names, or the work may be waiting on its own branch.
    if (history := _history(root, _state_of(root)) if checkout.git_dir(root) else ({}, set())) is None:
        return False
    renames, unmerged = history
    return events.last_branch(view.db, stored.number) not in unmerged and _is_mostly_gone(
        root, largest, renames
    )


def _is_mostly_gone(root: Path, written: dict[str, set[int]], renames: dict[str, str]) -> bool:
    """A line that moved to another of these files is still there."""
    wanted, present = set[int]().union(*written.values()), set[int]()
    for path in {*written, *filter(None, map(renames.get, written))}:
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(root / path)
            if status.st_size > _MAX_BYTES:
                wanted -= written.get(path, set())
            else:
                present.update(
                    wanted.intersection(_lines_of(root / path, status.st_mtime_ns, status.st_size).digests)
                )
    return 2 * len(present) < len(wanted)


@functools.lru_cache(maxsize=64)
def _lines_of(file: Path, _modified: int, _size: int) -> AddedLines:
    return AddedLines.of(file.name, checkout.read(file).decode(errors="replace"))


def _state_of(root: Path) -> tuple[object, ...]:
    return checkout.branch(root), checkout.last_moved(root), time.monotonic() // _REMEMBERED_SECONDS


@functools.lru_cache(maxsize=4)
def _history(root: Path, _state: object) -> tuple[dict[str, str], set[str]] | None:
    """None if git fails or is too slow. That is remembered too, or each hit would wait for it again."""
    try:
        repository = Repository(root, _GIT_SECONDS)
        return repository.renames(_RENAMING_COMMITS), repository.unmerged_branches()
    except OmwatchError:
        return None

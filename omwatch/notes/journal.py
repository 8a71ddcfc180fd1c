"""Changing the store's files: one lock around the write and its commit, and a record of pending commits."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from omwatch.errors import OmwatchError, Refused, explain
from omwatch.model.audience import Audience
from omwatch.notes import edit_times, restrictions, snapshot
from omwatch.notes.git import Git, GitError
from omwatch.notes.snapshot import NotesSnapshot
from omwatch.paths import shorten, write_atomically
from omwatch.secrets.redact import scrub
from omwatch.system.text import read_json

_LOCK_SECONDS = 60.0
_PENDING = ".omwatch/owed.json"
_FAILURE = ".omwatch/failure.json"
_IGNORE = ".omwatch/.gitignore"
# Two machines append to the same files, and a union keeps both sides.
_FIRST_FILES = {".gitattributes": b"*.md merge=union\n*.jsonl merge=union\nclones.txt merge=union\n"}


@contextlib.contextmanager
def locked(root: Path, seconds: float = _LOCK_SECONDS) -> Iterator[None]:
    """The lock is on the folder itself, so there is no file to commit or to leave stale."""
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + seconds
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() >= deadline:
                raise OmwatchError(
                    "locked", f"Another process has held {root} for a minute.", "End it and try again."
                )
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


def has_pending_commits(root: Path) -> bool:
    return bool(_pending(root))


def uncommitted(root: Path, audience: Audience) -> OmwatchError | None:
    """Why notes that are saved are not yet in git, if so. It changes nothing, and is one read when all is well."""
    if not (pending := _pending(root)):
        return None
    failure = read_json(root / _FAILURE)
    # Git may fail here as it did for the commit, which leaves the commit pending.
    with contextlib.suppress(GitError):
        if not failure and _is_being_written(root):
            return None
        if not Git(root).changed([file for files, _ in pending for file in files]):
            return None
    cause = f"{shorten(root)} has changes that are not committed."
    if not audience.is_owner:  # git's words can name the file of a private note
        return OmwatchError("notes_uncommitted", cause, "`omwatch status` in your own terminal says why.")
    return OmwatchError(
        "notes_uncommitted",
        f"{cause} {scrub(failure.get('cause', 'A write was cut short.'))}",
        f"{failure.get('fix', '')} `omwatch note init` tries again.".lstrip(),
    )


def retry(root: Path) -> OmwatchError | None:
    """Make the pending commits, unless a write is under way, which makes them. Returns what still stops them."""
    if not has_pending_commits(root):
        return None
    try:
        with locked(root, seconds=0):
            journal = Journal(root)
            journal.open()
            return journal.error
    except (OSError, OmwatchError) as error:
        return None if (problem := explain(error)).code == "locked" else problem


def _is_being_written(root: Path) -> bool:
    try:
        with locked(root, seconds=0):
            return False
    except (OSError, OmwatchError):
        return True


def _pending(root: Path) -> list[tuple[list[str], str]]:
    try:
        return [(list(files), str(message)) for files, message in json.loads((root / _PENDING).read_bytes())]
    except (FileNotFoundError, NotADirectoryError, PermissionError, ValueError, TypeError):
        return []


class Journal:
    """Use it under `locked`. A commit that fails is left in `error`, and is made before the next one."""

    def __init__(self, root: Path) -> None:
        self._root, self.git = root, Git(root)
        self.error: GitError | None = None

    def open(self) -> None:
        """Open or create the store. Each part is checked separately, since a full disk can interrupt creation."""
        ignore = self._root / _IGNORE
        if not ignore.exists() or not ignore.stat().st_size:
            ignore.parent.mkdir(exist_ok=True)
            write_atomically(ignore, b"*\n", 0o644)
        self.commit_pending()
        if missing := {name: data for name, data in _FIRST_FILES.items() if not (self._root / name).exists()}:
            self.write(missing, "Start the notes")

    def write(self, contents: Mapping[str, bytes], message: str) -> None:
        for file in contents:
            self._refuse_escape(file)
        before = snapshot.read(self._root)
        times = edit_times.observe(before)
        snapshot.record_write_day(self._root)
        # What was edited by hand gets a commit of its own, so that undoing ours leaves it.
        self.queue_commit(
            [file for file in contents if (self._root / file).exists()], "Keep edits made by hand"
        )
        self.commit_pending()
        self.queue_commit(list(contents), message)
        try:
            for file, data in contents.items():
                (self._root / file).parent.mkdir(parents=True, exist_ok=True)
                write_atomically((self._root / file).resolve(), data, 0o644)
        except OSError:
            # What is committed for these files later is not this write, and must not be undone as if it were.
            with contextlib.suppress(OSError):
                self.queue_commit(list(contents), "Catch up")
            raise
        self.record_restrictions(before)
        edit_times.observe(snapshot.read(self._root), times)
        self.commit_pending()

    def record_restrictions(self, before: NotesSnapshot) -> None:
        """Call after a change of omwatch's own. What had lost its line before that stays restricted."""
        restrictions.write(self._root, snapshot.read(self._root).restricted | before.reapplied)

    def queue_commit(self, files: list[str], message: str) -> None:
        # Writes that share a file end up in one commit, which must not pass for a single write that can be undone.
        pending = [
            (names, message if set(names).isdisjoint(files) else "Catch up")
            for names, message in _pending(self._root)
        ]
        if files:
            write_atomically(self._root / _PENDING, json.dumps([*pending, [files, message]]).encode())

    def commit_pending(self) -> None:
        try:
            try:
                self._run_pending()
            except GitError:
                self.git.repair()
                self._run_pending()
        except GitError as error:
            self.error = error
            failure = json.dumps({"cause": error.cause, "fix": error.fix})
            with contextlib.suppress(OSError):  # the disk may be full
                write_atomically(self._root / _FAILURE, failure.encode())
        else:
            self.error = None
            for file in (_PENDING, _FAILURE):
                (self._root / file).unlink(missing_ok=True)

    def _run_pending(self) -> None:
        self.git.init()
        for files, message in _pending(self._root):
            self.git.commit(files, message)

    def _refuse_escape(self, file: str) -> None:
        if not (self._root / file).resolve().is_relative_to(self._root.resolve()):
            raise Refused(
                "bad_note",
                f"{file} is a link that leaves the store.",
                "Replace it with a real file or folder.",
            )

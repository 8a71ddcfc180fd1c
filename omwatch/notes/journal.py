"""Changing the store's files: one lock around the write and its commit, and a record of commits still owed."""

from __future__ import annotations

import codecs
import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from omwatch import text
from omwatch.errors import OmwatchError, Refused
from omwatch.notes.git import Git, GitError
from omwatch.paths import write_atomically

_LOCK_SECONDS = 60.0
_OWED = ".omwatch/owed.json"
# Two machines append to the same files, and a union keeps both sides.
_FIRST_FILES = {".gitattributes": b"*.md merge=union\n*.jsonl merge=union\nclones.txt merge=union\n"}


@contextlib.contextmanager
def locked(root: Path) -> Iterator[None]:
    """The lock is on the folder itself, so there is no file to commit or to leave stale."""
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise OmwatchError(
                    "locked", f"Another process has held {root} for a minute.", "End it and try again."
                )
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


class Journal:
    """Use it under `locked`. A commit that fails is left in `trouble`, and is made before the next one."""

    def __init__(self, root: Path) -> None:
        self._root, self.git = root, Git(root)
        self.trouble: GitError | None = None

    def open(self) -> None:
        if not (self._root / _OWED).parent.exists():
            (self._root / _OWED).parent.mkdir()
            (self._root / _OWED).with_name(".gitignore").write_text("*\n")
            missing = {name: data for name, data in _FIRST_FILES.items() if not (self._root / name).exists()}
            self.write(missing, "Start the notes")
        self.settle()

    def write(self, contents: Mapping[str, bytes], message: str) -> None:
        for file in contents:
            self._refuse_escape(file)
        # What was edited by hand gets a commit of its own, so that undoing ours leaves it.
        self.owe([file for file in contents if (self._root / file).exists()], "Keep edits made by hand")
        self.settle()
        self.owe(list(contents), message)
        for file, data in contents.items():
            (self._root / file).parent.mkdir(parents=True, exist_ok=True)
            write_atomically((self._root / file).resolve(), data, 0o644)
        self.settle()

    def owe(self, files: list[str], message: str) -> None:
        # Writes that share a file end up in one commit, which must not pass for a single write that can be undone.
        owed = [(names, said if set(names).isdisjoint(files) else "Catch up") for names, said in self._owed()]
        if files:
            write_atomically(self._root / _OWED, json.dumps([*owed, [files, message]]).encode())

    def settle(self) -> None:
        try:
            self.git.init()
            for files, message in self._owed():
                self.git.commit(files, message)
        except GitError as error:
            self.trouble = error
        else:
            self.trouble = None
            (self._root / _OWED).unlink(missing_ok=True)

    def _owed(self) -> list[tuple[list[str], str]]:
        try:
            return [
                (list(files), str(message))
                for files, message in json.loads((self._root / _OWED).read_bytes())
            ]
        except (FileNotFoundError, ValueError, TypeError):
            return []

    def _refuse_escape(self, file: str) -> None:
        if not (self._root / file).resolve().is_relative_to(self._root.resolve()):
            raise Refused(
                "bad_note",
                f"{file} is a link that leaves the store.",
                "Replace it with a real file or folder.",
            )


def appended(before: bytes, lines: list[str]) -> bytes:
    """The file with these lines added, in its own line endings. Only UTF-8 can be appended to, so others convert."""
    try:
        before.decode()
    except UnicodeDecodeError:
        before = text.decode(before).encode()
    newline = b"\r\n" if b"\r\n" in before else b"\n"
    if before.removeprefix(codecs.BOM_UTF8) and not before.endswith(b"\n"):
        before += newline
    return before + b"".join(line.encode() + newline for line in lines)

"""The daemon's log: bounded in size, and quiet about repeats. Callers never log the text of a memory."""

from __future__ import annotations

import contextlib
import logging
import logging.handlers
import os
import time
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from omwatch.secrets.redact import scrub

MAX_BYTES = 1 << 20
BACKUPS = 2

_QUIET_SECONDS = 600
_REPEATS_SHOWN = 5
_REMEMBERED = 1000


class PrivateRotatingFile(logging.handlers.RotatingFileHandler):
    def __init__(self, path: Path, max_bytes: int = MAX_BYTES) -> None:
        super().__init__(path, maxBytes=max_bytes, backupCount=BACKUPS, delay=True)

    def _open(self) -> TextIOWrapper:
        os.makedirs(os.path.dirname(self.baseFilename), mode=0o700, exist_ok=True)
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return open(descriptor, "a", encoding="utf-8", errors="backslashreplace")


class _OneLineFilter(logging.Filter):
    """Makes each message one safe line, and lets the same line through only a few times in ten minutes."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[str, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        line = scrub(record.getMessage(), 2000).replace("\n", " ")
        since, times = self._seen.pop(line, (record.created, 0))
        suffix = ""
        if record.created - since > _QUIET_SECONDS:
            suffix = (
                f" (and {times - _REPEATS_SHOWN} more times before this)" if times > _REPEATS_SHOWN else ""
            )
            since, times = record.created, 0
        self._seen[line] = since, times + 1
        if len(self._seen) > _REMEMBERED:
            del self._seen[next(iter(self._seen))]
        record.line = line + suffix
        return times < _REPEATS_SHOWN


def start(path: Path, screen: TextIO) -> None:
    logging.raiseExceptions = False  # a full disk or a closed terminal must not print tracebacks
    logger = logging.getLogger("omwatch")
    logger.setLevel(logging.INFO)
    on_screen = logging.StreamHandler(screen)
    on_screen.addFilter(lambda record: not hasattr(record, "fatal"))  # the command prints that one itself
    for handler, time_format in ((PrivateRotatingFile(path), "%F %T"), (on_screen, "%T")):
        handler.addFilter(_OneLineFilter())
        handler.setFormatter(logging.Formatter("%(asctime)s %(line)s", time_format))
        logger.addHandler(handler)


def generations(path: Path) -> list[Path]:
    """A log and its rotated files, newest first."""
    return [path, *(Path(f"{path}.{number}") for number in range(1, BACKUPS + 1))]


def last_lines(path: Path, count: int) -> list[str]:
    """The newest lines, from the rotated files too."""
    lines: list[str] = []
    for file in generations(path):
        if len(lines) < count:
            with contextlib.suppress(FileNotFoundError):
                lines = [line.decode(errors="replace") for line in file.read_bytes().splitlines()] + lines
    return lines[max(0, len(lines) - count) :]


def follow(path: Path) -> Iterator[str]:
    """Lines as they are written from now on, across rotations."""
    found = path.stat() if path.exists() else None
    return _follow(path, found.st_ino if found else None, found.st_size if found else 0)


def _follow(path: Path, inode: int | None, offset: int) -> Iterator[str]:
    while True:
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            opened = os.fstat(file.fileno()).st_ino
            file.seek(offset if opened == inode else 0)
            while True:
                rotated = not path.exists() or path.stat().st_ino != opened
                yield from (line.decode(errors="replace").rstrip("\n") for line in file)
                if rotated:
                    break
                time.sleep(0.2)
        inode = None
        time.sleep(0.2)

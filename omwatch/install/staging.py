"""A hidden folder to work in beside the result. What a killed run left is swept by the next."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

_PREFIX = ".omwatch-"
_LEFTOVER = _PREFIX + "[a-z0-9_]" * 8  # as `tempfile` names them


@contextlib.contextmanager
def folder_in(parent: Path, salvage: Callable[[Path], None] = lambda _: None) -> Iterator[Path]:
    """`salvage` sees each such folder before it goes, this one included."""
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        # Runs take turns, so that none sweeps another's work. NFS cannot lock a folder.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        for leftover in parent.glob(_LEFTOVER):
            if leftover.is_dir() and not leftover.is_symlink():
                salvage(leftover)
                shutil.rmtree(leftover)
        with tempfile.TemporaryDirectory(dir=parent, prefix=_PREFIX) as scratch:
            try:
                yield Path(scratch)
            finally:
                salvage(Path(scratch))
    finally:
        os.close(descriptor)

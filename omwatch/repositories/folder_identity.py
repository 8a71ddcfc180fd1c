"""What tells a folder from every other, and stays the same when it is renamed."""

from __future__ import annotations

import functools
import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_AT_FDCWD, _STATX_BTIME = -100, 0x800
_STATX_BYTES, _BTIME_OFFSET = 256, 80


class FolderIdentity(NamedTuple):
    """An inode alone would not do: a new folder often gets that of the last one deleted."""

    inode: int
    nanoseconds: int

    @property
    def mark(self) -> str:
        return f"{self.inode}:{self.nanoseconds}"

    @property
    def seconds(self) -> float:
        return self.nanoseconds / 1e9


def of(folder: Path) -> FolderIdentity | None:
    """None if it is gone, or its file system keeps no time of birth."""
    try:
        found = os.stat(folder)
    except OSError:
        return None
    born = int(getattr(found, "st_birthtime", 0) * 1e6) * 1000 or _statx()(os.fsencode(folder))
    return FolderIdentity(found.st_ino, born) if born > 0 else None


@functools.cache
def _statx() -> Callable[[bytes], int]:
    """Call statx, since Python's `stat` has no birth time on Linux."""
    import ctypes

    call = getattr(ctypes.CDLL(None), "statx", None)

    def born(path: bytes) -> int:
        found = ctypes.create_string_buffer(_STATX_BYTES)
        if call is None or call(_AT_FDCWD, path, 0, _STATX_BTIME, found) != 0:
            return 0
        seconds, nanoseconds = struct.unpack_from("qI", found, _BTIME_OFFSET)
        return int(seconds * 10**9 + nanoseconds) if struct.unpack_from("I", found)[0] & _STATX_BTIME else 0

    return born

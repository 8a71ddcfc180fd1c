"""Opening a ledger for reading at any offset, whatever it was saved as. Nothing here writes to one."""

from __future__ import annotations

import codecs
import contextlib
import gzip
import io
import itertools
import os
import stat
import tempfile
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Self

import zstandard

from omwatch.sources.source import NotALedger, Stamp

PACKED_SUFFIXES = (".gz", ".zst")
MAX_UNPACKED_BYTES = 2 << 30

_CHUNK = 1 << 20
_HEAD_CHUNKS = 4
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5"


class LedgerFile:
    """The bytes of a ledger as they were when it was opened; later appends are left for the next look."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # opening a FIFO must not block
        self.restat()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        os.close(self._descriptor)

    def restat(self) -> None:
        found = os.fstat(self._descriptor)
        self._regular = stat.S_ISREG(found.st_mode)
        self.stamp = Stamp.of(found)
        self.size = found.st_size

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self._descriptor, max(0, min(length, self.size - offset)), offset)

    def unpack(self, scratch: Path, head_only: bool = False) -> Generator[None, None, None]:
        """Read a compressed or UTF-16 ledger from a plain UTF-8 copy, in a file with no name. Works in steps."""
        if not self._regular:
            raise NotALedger("it is not a regular file")
        magic = self.read(0, 2)
        if magic not in (_GZIP, _ZSTD, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return
        size, most = 0, _HEAD_CHUNKS if head_only else None
        # It is measured first, so that a refusal takes no disk space.
        for chunk in itertools.islice(self._plain_chunks(magic), most):
            if (size := size + len(chunk)) > MAX_UNPACKED_BYTES:
                raise NotALedger(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB; unpack it yourself")
            yield
        with tempfile.TemporaryFile(dir=scratch) as copy:
            for chunk in itertools.islice(self._plain_chunks(magic), most):
                copy.write(chunk)
                yield
            copy.flush()
            os.dup2(copy.fileno(), self._descriptor, inheritable=False)
            self.size = copy.tell()

    def _plain_chunks(self, magic: bytes) -> Iterator[bytes]:
        with open(self._descriptor, "rb", closefd=False) as file:
            file.seek(0)
            if magic not in (_GZIP, _ZSTD):
                text = io.TextIOWrapper(file, "utf-16", "replace", newline="")
                yield from iter(lambda: text.read(_CHUNK).encode(), b"")
                return
            try:
                # A cut-off archive gives what it has, as a cut-off ledger does.
                with (
                    gzip.open(file)
                    if magic == _GZIP
                    else zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) as packed,
                    contextlib.suppress(EOFError),
                ):
                    yield from iter(lambda: packed.read1(_CHUNK), b"")
            except (gzip.BadGzipFile, zlib.error, zstandard.ZstdError):
                raise NotALedger(f"it is a damaged {'gzip' if magic == _GZIP else 'zstd'} file") from None

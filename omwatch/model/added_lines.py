"""Digests of the lines that an edit added. They lead from a line of code to its session, and hold no text."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable
from typing import NamedTuple

UNKNOWN_FILE = ""
"""The path of lines that a script may have written anywhere."""
COMMIT_MESSAGE = "//message"
"""The path of the lines of a commit's message."""

_FORMATTING = b" \t\r\f\v\"'`,;()\\"
_SHORTEST = 5


class AddedLines(NamedTuple):
    path: str
    packed: bytes

    @classmethod
    def of(cls, path: str, text: str) -> AddedLines:
        found = dict.fromkeys(filter(None, digests(text)))
        return cls(path, pack(found))

    @property
    def digests(self) -> tuple[int, ...]:
        return struct.unpack(f"<{len(self.packed) // 4}I", self.packed)


def unformatted(text: str) -> bytes:
    """The text without what a formatter changes within a line."""
    return text.encode(errors="replace").translate(None, _FORMATTING)


def digests(text: str) -> list[int]:
    """One for each line. That of a line too short to tell anything is 0."""
    return [zlib.crc32(line) if len(line) >= _SHORTEST else 0 for line in unformatted(text).split(b"\n")]


def pack(found: Iterable[int]) -> bytes:
    return struct.pack(f"<{len(numbers := list(found))}I", *numbers)

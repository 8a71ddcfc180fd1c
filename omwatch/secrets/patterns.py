"""Applying patterns to bytes. Each is compiled when first used, which keeps start-up short."""

import re
from functools import cache
from typing import NamedTuple

REDACTED = "[redacted]"

SAMPLE = 96
"""How much of a value is judged."""

_LONG_RUN = b"w" * 20
_HASH_OR_NAME = (
    r"(?:[0-9a-f-]++|(?:[A-Z]?[a-z]{2,}+|[_-])++|[A-Z]++(?:_[A-Z]++)++|(?:[A-Z][a-z]{2,}+_?){3}\w*+)(?![\w-])"
)
_RUNS = bytes(ord("w" if chr(byte).isalnum() or chr(byte) in "_-" else " ") for byte in range(256))


class Secret(NamedTuple):
    """The secret part of a text: `text[start:end]`."""

    kind: str
    start: int
    end: int


@cache
def compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())


def has(pattern: str, value: bytes) -> bool:
    return compiled(pattern).search(value) is not None


def matches(pattern: str, value: bytes) -> bool:
    return compiled(pattern).fullmatch(value) is not None


def end_of(pattern: str, raw: bytes, start: int, stop: int | None = None) -> int:
    match = compiled(pattern).match(raw, start, len(raw) if stop is None else stop)
    return match.end() if match else start


def long_runs(raw: bytes) -> list[tuple[int, int]]:
    """Where 20 or more word characters stand in a row, as in every token and key. Hashes and names are left out."""
    marked = raw.translate(_RUNS)
    if (start := marked.find(_LONG_RUN)) < 0:
        return []
    runs, is_plain = [], compiled(_HASH_OR_NAME).match
    while start >= 0:
        if (end := marked.find(b" ", start)) < 0:
            end = len(marked)
        if not is_plain(raw, start):
            runs.append((start, end))
        start = marked.find(_LONG_RUN, end)
    return runs

"""Applying patterns to bytes. Each is compiled when first used, which keeps start-up short."""

import re
from functools import cache
from typing import NamedTuple

REDACTED = "[redacted]"

SAMPLE = 96
"""How much of a value is judged."""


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

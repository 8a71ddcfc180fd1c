"""One line of a ledger to JSON objects, including lines that JavaScript accepts and orjson does not."""

from __future__ import annotations

import codecs
import re
from typing import Any

import msgspec
import orjson

MAX_NESTING = 10_000
MAX_VALUES = 2_000_000
_LONG_LINE_BYTES = 1 << 20
_KEPT_NESTING = 200  # within what orjson can both load and dump

_ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')
# Read from the right, a quote inside a string is the one that a backslash follows.
_TOKEN_REVERSED = re.compile(rb'"(?:[^"]++|"(?=\\))*+"?|[{}]')
_OPENS_OBJECT = re.compile(rb"\s*\{")


class BadLine(ValueError):
    """The message is the reason, and never quotes the line."""


class TooLarge(BadLine):
    pass


def trim(line: bytes) -> tuple[int, bytes]:
    """The line without BOM or line ending, and how many bytes were dropped before it."""
    skipped = len(codecs.BOM_UTF8) if line.startswith(codecs.BOM_UTF8) else 0
    return skipped, line[skipped:].rstrip(b"\r")


def parse_object(line: bytes) -> dict[str, Any]:
    try:
        value = orjson.loads(line) if len(line) < _LONG_LINE_BYTES else _parse_long(line)
    except (orjson.JSONDecodeError, msgspec.DecodeError, UnicodeError, RecursionError):
        value = _parse_leniently(line)
    except MemoryError:
        raise TooLarge("too large for the memory that omwatch may use") from None
    if not isinstance(value, dict):
        raise BadLine("not a JSON object")
    return value


def _parse_long(line: bytes) -> Any:
    """Each value takes some 80 bytes however short it is. orjson would also reserve twelve times the line's size."""
    if _count_values(line) > MAX_VALUES:
        outside = b"".join(line.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 2 * MAX_VALUES)[::2])
        if _count_values(outside) > MAX_VALUES:
            raise TooLarge(f"it has over {MAX_VALUES:,} values")
    return msgspec.json.decode(line)


def _count_values(data: bytes) -> int:
    return data.count(b",") + data.count(b"[") + data.count(b"{")


def _parse_leniently(line: bytes) -> Any:
    """Replace what Pi can write and Python cannot hold: lone surrogates, bad UTF-8, deep nesting."""
    if not _OPENS_OBJECT.match(line):
        raise BadLine("not a JSON object")
    text = _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], line.decode(errors="replace"))
    try:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError as error:
            if "depth" not in error.msg and "recursion" not in error.msg:
                raise
        return orjson.loads(_prune(text))
    except orjson.JSONDecodeError:
        raise BadLine("not valid JSON") from None


def _prune(text: str) -> str:
    """Put null in place of everything nested too deeply to load."""
    kept: list[str] = []
    depth = start = 0
    for token in _TOKEN.finditer(text):
        mark = text[token.start()]
        if mark in "[{":
            depth += 1
            if depth > MAX_NESTING:
                raise BadLine(f"nested deeper than {MAX_NESTING:,} levels")
            if depth == _KEPT_NESTING:
                kept.append(text[start : token.start()] + "null")
        elif mark in "]}":
            if depth == _KEPT_NESTING:
                start = token.end()
            depth -= 1
    if depth:
        raise BadLine("not valid JSON")
    return "".join(kept) + text[start:]


def last_object_start(line: bytes) -> int | None:
    """Where the object that ends the line begins, going by its braces."""
    if not line.rstrip().endswith(b"}"):
        return None
    depth = 0
    backwards = line[::-1]
    for token in _TOKEN_REVERSED.finditer(backwards):
        mark = backwards[token.start()]
        depth += (mark == ord("}")) - (mark == ord("{"))
        if depth == 0:
            return len(line) - token.end()
        if depth > MAX_NESTING:
            break
    return None


def text_in(value: Any) -> str:
    """What a field holds if it is text, as it should be. The next two do the same for objects."""
    return value if isinstance(value, str) else ""


def object_in(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []

"""Recognises credentials in text, and masks them.

Time is linear: a candidate is judged on a bounded sample, and only an accepted one is followed to its
end, where the search resumes. No verdict depends on text more than `_LOOKAHEAD` past a secret's start.
Rules read one byte per character, so their offsets are offsets in the original string.
"""

import re
from collections.abc import Iterator

from omwatch.secrets import keys, languages
from omwatch.secrets.cues import follow_cues
from omwatch.secrets.escapes import unescaped
from omwatch.secrets.patterns import REDACTED, SAMPLE, Secret, long_runs
from omwatch.secrets.providers import provider_tokens

__all__ = ["REDACTED", "Secret", "find", "mask", "masked_head"]

_LOOKAHEAD = 2048
_LONGEST_KEY = 16384
_RUN = re.compile(r"\S+")


def find(text: str) -> list[Secret]:
    """The secrets in `text`, in order and without overlaps."""
    if not text:
        return []
    raw = text.encode("ascii", "replace")
    found = _find_in(raw)
    found += languages.passwords(text, raw.lower())
    # Both forms are read, since undoing an escape inside a value can end that value early.
    if plain := unescaped(raw):
        found += map(plain.in_original, _find_in(plain.raw))
    return _merged(found) if len(found) > 1 else found


def _find_in(raw: bytes) -> list[Secret]:
    found = follow_cues(raw)
    if runs := long_runs(raw):
        found += provider_tokens(raw, runs)
        found += keys.without_header(raw, runs)
    return found


def mask(text: str) -> str:
    """`text` with `[redacted]` in place of each secret."""
    found = find(text)
    return _masked_up_to(text, found, len(text)) if found else text


def masked_slices(text: str, size: int) -> Iterator[str]:
    """`mask(text)` in parts, each from about `size` characters, so that the caller can do other work in between."""
    start = 0
    while start < len(text):
        stop, first = min(start + size, len(text)), max(0, start - _LOOKAHEAD)
        for end in (stop + _LOOKAHEAD, stop + _LOOKAHEAD + _LONGEST_KEY):
            found = [Secret(kind, first + low, first + high) for kind, low, high in find(text[first:end])]
            found = [secret for secret in found if secret.end > start and secret.start < stop]
            if not found or found[-1].end <= stop or end >= len(text):
                break
        parts, position = [], start
        for secret in found:
            parts += [text[position : max(position, secret.start)], REDACTED]
            position = secret.end
        if position == end and (rest := _RUN.match(text, end)):  # the secret goes on beyond what was read
            position = rest.end()
        yield "".join(parts) + text[position:stop]
        start = max(position, stop)


def masked_head(text: str, limit: int) -> str:
    """The first `limit` characters of `mask(text)`, reading an amount of text that `limit` bounds.

    The result is shorter when secrets fill nearly all that may be read.
    """
    if limit <= 0:
        return ""
    for reach in (limit, 4 * limit + _LONGEST_KEY):
        window = text[: _window_end(text, reach)]
        if len(window) == len(text):
            return mask(text)[:limit]
        head = _masked_up_to(window, find(window), reach)
        if len(head) >= limit:
            break
    return head[:limit]


def _window_end(text: str, reach: int) -> int:
    """Where to stop looking ahead. Only a key file, or a run with no space in it, needs the whole window."""
    space = text.find(" ", reach + SAMPLE + 32, reach + _LOOKAHEAD)
    return reach + _LOOKAHEAD if space < 0 or text.find("-----", 0, space) >= 0 else space + 1


def _masked_up_to(text: str, found: list[Secret], stop: int) -> str:
    parts, position = [], 0
    for secret in found:
        if secret.start >= stop:
            break
        parts += [text[position : secret.start], REDACTED]
        position = secret.end
    return "".join(parts) + text[position:stop]


def _merged(found: list[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if not merged or secret.start > merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=secret.end)
    return merged

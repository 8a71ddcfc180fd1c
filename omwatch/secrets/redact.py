"""The one way that stored text is made fit to leave the archive: secrets masked, control codes inert."""

from __future__ import annotations

from omwatch import secrets
from omwatch.system.text import inert, without_colour

REACH = 2048

_LONGEST_LINE = 64 << 10


def scrub(text: str, limit: int | None = None) -> str:
    """Mask the secrets in a text. With `limit`, only that many characters are searched and returned."""
    # Colour goes first, since a code in the middle of `password=...` would hide it from the patterns.
    plain = without_colour(text)
    return inert(secrets.mask(plain) if limit is None else secrets.masked_head(plain, limit))[:limit]


def scrub_end(text: str, limit: int) -> str:
    """The last `limit` characters. What shows them to be secret may stand before them, so more is read.

    That is `REACH` before their first line, or from the header of a key or a block that is still open there.
    """
    if limit <= 0:
        return ""
    start = _line_start(text, _line_start(text, len(text) - limit) - REACH)
    if (header := text.rfind("-----BEGIN", 0, start)) > text.rfind("-----END", 0, start):
        start = max(_line_start(text, header), start - _LONGEST_LINE)
    elif text.startswith((" ", "\t"), start):
        opener = max(text.rfind(opener, max(0, start - _LONGEST_LINE), start) for opener in (": |", ": >"))
        start = start if opener < 0 else _line_start(text, opener)
    end = scrub(text[start:])
    # Masking or colour may have shrunk it, and brought into view what was read only as context.
    return (scrub(text) if start and len(end) < limit + REACH // 2 else end)[-limit:]


def _line_start(text: str, at: int) -> int:
    return max(text.rfind("\n", 0, max(0, at)) + 1, at - _LONGEST_LINE)

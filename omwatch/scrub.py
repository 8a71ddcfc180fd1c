"""The one way that stored text is made fit to leave the archive: secrets masked, control codes inert."""

from __future__ import annotations

from omwatch import secrets
from omwatch.text import inert, without_colour

REACH = 2048

_LONGEST_LINE = 64 << 10


def scrub(text: str, limit: int | None = None) -> str:
    """With `limit`, only that many characters, and the rest is not searched for secrets."""
    # Colour goes first, since a code in the middle of `password=...` would hide it from the patterns.
    plain = without_colour(text)
    return inert(secrets.mask(plain) if limit is None else secrets.masked_head(plain, limit))[:limit]


def scrub_end(text: str, limit: int) -> str:
    """The last `limit` characters. What shows them to be secret may stand before them, so more is read.

    That is from the start of the line `REACH` earlier, or from the header of a key that is still open there.
    """
    near = max(0, len(text) - limit - REACH)
    start = max(text.rfind("\n", 0, near) + 1, near - _LONGEST_LINE)
    if (header := text.rfind("-----BEGIN", 0, start)) > text.rfind("-----END", 0, start):
        start = max(text.rfind("\n", 0, header) + 1, start - _LONGEST_LINE)
    return scrub(text[start:])[-limit:] if limit > 0 else ""

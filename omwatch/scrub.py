"""The one way that stored text is made fit to leave the archive: secrets masked, control codes inert."""

from __future__ import annotations

from omwatch import secrets
from omwatch.text import inert, without_colour

REACH = 2048


def scrub(text: str, limit: int | None = None) -> str:
    """With `limit`, only that many characters, and the rest is not searched for secrets."""
    # Colour goes first, since a code in the middle of `password=...` would hide it from the patterns.
    plain = without_colour(text)
    return inert(secrets.mask(plain) if limit is None else secrets.masked_head(plain, limit))[:limit]


def scrub_end(text: str, limit: int) -> str:
    """The last `limit` characters. What shows them to be secret may stand before them, so more is read.

    That is from the start of a line `REACH` earlier, or from the header of a key that is still open there.
    """
    start = text.rfind("\n", 0, max(0, len(text) - limit - REACH)) + 1
    if (header := text.rfind("-----BEGIN", 0, start)) > text.rfind("-----END", 0, start):
        start = text.rfind("\n", 0, header) + 1
    return scrub(text[start:])[-limit:] if limit > 0 else ""

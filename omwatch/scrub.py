"""The one way that stored text is made fit to leave the archive: secrets masked, control codes inert."""

from __future__ import annotations

from omwatch import secrets
from omwatch.text import inert, without_colour


def scrub(text: str, limit: int | None = None) -> str:
    """With `limit`, only that many characters, and the rest is not searched for secrets."""
    # Colour goes first, since a code in the middle of `password=...` would hide it from the patterns.
    plain = without_colour(text)
    return inert(secrets.mask(plain) if limit is None else secrets.masked_head(plain, limit))[:limit]


def scrub_end(text: str, limit: int) -> str:
    """The last `limit` characters. All is read, since what shows them to be secret may stand anywhere before."""
    return scrub(text)[-limit:] if limit > 0 else ""

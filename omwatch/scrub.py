"""The one way that stored text is made fit to leave the archive: secrets masked, control codes inert."""

from __future__ import annotations

from omwatch import secrets
from omwatch.text import inert, without_colour

_MARGIN = 16_384  # enough beyond a cut to see a whole secret that straddles it


def scrub(text: str, limit: int | None = None) -> str:
    """With `limit`, only that many characters, at a cost that does not depend on the rest."""
    # Colour goes first, since a code in the middle of `password=...` would hide it from the patterns.
    if limit is None:
        return inert(secrets.mask(without_colour(text)))
    return inert(secrets.masked_head(without_colour(text[: 2 * limit + _MARGIN]), limit))[:limit]


def scrub_end(text: str, limit: int) -> str:
    """The last `limit` characters."""
    return scrub(text[-limit - _MARGIN :])[-limit:]

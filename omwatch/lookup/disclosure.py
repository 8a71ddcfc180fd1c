"""The one function through which stored text leaves omwatch.

Every field of a result that holds stored text has the type `Disclosed`, and only `disclose` makes one. So mypy rejects
a reply with text that has not been checked against its audience and masked.
"""

from __future__ import annotations

from collections.abc import Iterable

from omwatch.model.audience import Audience, Level
from omwatch.model.disclosed import Disclosed
from omwatch.secrets.redact import scrub

WITHHELD = Disclosed("(withheld: the user has marked it private)")


def disclose(
    audience: Audience, text: str, level: Level, ids: Iterable[str], limit: int | None = None
) -> Disclosed:
    """The masked text, or `WITHHELD`. `ids` are those that gave it its level, which the user may have confirmed.

    A passage was masked before it was stored. It is masked again, since an earlier version may have missed something.
    """
    if not all(audience.sees(id, level) for id in list(ids) or [""]):
        return WITHHELD
    return Disclosed(scrub(text, limit))


def joined(pieces: Iterable[Disclosed], separator: str = "") -> Disclosed:
    return Disclosed(separator.join(pieces))

"""Privacy levels, who is asking, and the one decision that every way out of omwatch asks for."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, StrEnum, auto
from typing import NamedTuple


class Level(StrEnum):
    """Privacy levels, from the loosest to the strictest."""

    PUBLIC = "public"
    PROJECT = "project"
    SENSITIVE = "sensitive"
    SECRET = "secret"

    def is_looser_than(self, other: Level) -> bool:
        return list(Level).index(self) < list(Level).index(other)

    @property
    def is_private(self) -> bool:
        return self in (Level.SENSITIVE, Level.SECRET)


def strictest(levels: Iterable[Level]) -> Level:
    return max(levels, key=list(Level).index)


class AudienceKind(Enum):
    OWNER = auto()
    """The user, through a command that they typed."""
    AGENT = auto()
    """A model, through a tool that it called. The user may be at hand to confirm."""
    UNATTENDED = auto()
    """A model, through a hint, a core note or a command in its shell. Nobody can confirm."""
    LEAN_CONTEXT = auto()


class Disclosure(Enum):
    SHOW = auto()
    ASK = auto()
    """Show it only after the user has confirmed."""
    WITHHOLD = auto()


class Audience(NamedTuple):
    kind: AudienceKind
    can_confirm: bool = False
    """Whether the client will put what needs a confirmation before the user, and keep it from the model."""
    confirmed: tuple[str, ...] = ()
    """Sensitive ids that the user has just agreed to show."""
    sees_raw: bool = False

    @classmethod
    def owner_at_terminal(cls) -> Audience:
        """The only audience for unmasked evidence. The socket has no way to say it."""
        return cls(AudienceKind.OWNER, sees_raw=True)

    @property
    def is_owner(self) -> bool:
        return self.kind is AudienceKind.OWNER

    def disclosure(self, id: str, level: Level, in_scope: bool = True) -> Disclosure:
        """`in_scope` is whether the memory belongs to the project asking, or all projects were asked for."""
        if level is Level.PUBLIC:
            return Disclosure.SHOW
        if not in_scope:
            return Disclosure.WITHHOLD
        if level is Level.PROJECT or self.is_owner:
            return Disclosure.SHOW
        if level is Level.SENSITIVE and self.kind is AudienceKind.AGENT:
            return Disclosure.SHOW if id in self.confirmed else Disclosure.ASK
        return Disclosure.WITHHOLD

    def sees(self, id: str, level: Level, in_scope: bool = True) -> bool:
        return self.disclosure(id, level, in_scope) is Disclosure.SHOW


OWNER = Audience(AudienceKind.OWNER)
UNATTENDED = Audience(AudienceKind.UNATTENDED)
LEAN_CONTEXT = Audience(AudienceKind.LEAN_CONTEXT)

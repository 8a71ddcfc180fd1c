"""Privacy levels, and the one decision that every way out of omwatch asks for."""

from __future__ import annotations

from enum import Enum, StrEnum, auto


class Level(StrEnum):
    PUBLIC = "public"
    PROJECT = "project"
    SENSITIVE = "sensitive"
    SECRET = "secret"


class Way(Enum):
    USER = auto()
    """A command that the user typed."""
    AGENT = auto()
    """The result of a tool that the agent called."""
    UNATTENDED = auto()
    """A hint, a core note or a command in Pi's shell: the agent reads it, and nobody can confirm."""
    LEAN_CONTEXT = auto()


class Disclosure(Enum):
    SHOW = auto()
    ASK = auto()
    """Only once the user has confirmed it in Pi."""
    WITHHOLD = auto()


def decide(level: Level, way: Way, in_scope: bool = True) -> Disclosure:
    """`in_scope` is whether the memory belongs to the project asking, or all projects were asked for."""
    if level is Level.PUBLIC:
        return Disclosure.SHOW
    if not in_scope:
        return Disclosure.WITHHOLD
    if level is Level.PROJECT or way is Way.USER:
        return Disclosure.SHOW
    return Disclosure.ASK if level is Level.SENSITIVE and way is Way.AGENT else Disclosure.WITHHOLD

"""A tool that omwatch offers to a model. `scripts/generate.py` writes them all to `pi/tools.json`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Tool:
    """Declared on an operation, it takes that operation's own fields as arguments, with their docstrings."""

    name: str
    title: str
    description: str
    """Repeats the gist of `guidelines`, which a custom system prompt drops."""
    guidelines: tuple[str, ...] = ()
    part: str = "tools"
    """The installed part that offers it."""
    saves: bool = False
    """Whether it changes memory, and so is refused while the session is off."""
    hidden: tuple[str, ...] = ()
    """Fields that a model must not set."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The argument's name for each field that has another on the socket."""
    reads_sessions_for: tuple[str, ...] | None = None
    """The arguments that make it wait for unread sessions. None means that it always waits."""
    example: Mapping[str, str] = field(default_factory=dict)
    command: tuple[str, ...] = ()
    """For a tool that runs an omwatch command instead of an operation."""

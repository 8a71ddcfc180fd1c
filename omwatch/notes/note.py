"""What a note is, and when it is current."""

from __future__ import annotations

import functools
import hashlib
from dataclasses import dataclass, replace
from datetime import date

from omwatch.model.audience import Level

TYPES = ("person", "org", "preference", "topic", "decision", "workstream", "procedure")
TRUSTS = ("stated", "observed", "inferred", "external")
GLOBAL = "global"
CORE = "core"


@dataclass(frozen=True)
class Subject:
    type: str = "topic"
    name: str = "general"
    aliases: tuple[str, ...] = ()

    def answers_to(self, name: str) -> bool:
        return name.casefold() in (spelling.casefold() for spelling in (self.name, *self.aliases))

    @property
    def digest(self) -> str:
        """Tells apart the files of two subjects whose names have the same slug."""
        return hashlib.sha256(self.name.encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Note:
    id: str
    text: str
    scope: str = GLOBAL
    """`global`, or the name of a project's folder in the store."""
    subject: Subject = Subject()
    trust: str = "stated"
    since: str | None = None
    """`YYYY-MM-DD` or `YYYY-MM`. A line written by hand may have none, and has then always been true."""
    until: str | None = None
    tags: tuple[str, ...] = ()
    privacy: Level | None = None
    pointer: str | None = None
    """`raw:YYYY-MM-DD#N` for a stored line of evidence, or `memory:ID`."""
    forgotten: bool = False
    file: str = ""
    line: int = 0
    reached: str | None = None
    """The latest of its dates that had already come, where and when it was written."""
    replaced_by: str | None = None

    @property
    def level(self) -> Level:
        return self.privacy or (Level.PUBLIC if self.scope == GLOBAL else Level.PROJECT)

    def status_on(self, day: date) -> str:
        """Current from `since` up to the day before `until`. A month sorts before its own days."""
        today = day.isoformat()
        if self.reached and self.reached > today and day >= date.today():
            today = self.reached  # it was written further east, or by a wrong clock
        if self.forgotten or (self.until is not None and self.until <= today):
            return "closed"
        return "future" if self.since is not None and self.since > today else "active"

    def after(self, change: Change) -> Note:
        return replace(
            self,
            until=min(filter(None, (self.until, change.until)), default=None),
            forgotten=self.forgotten or change.forgotten,
            tags=tuple(dict.fromkeys(self.tags + change.tags)),
            privacy=change.privacy or self.privacy,
            reached=max(filter(None, (self.reached, change.reached)), default=None),
            replaced_by=change.by or self.replaced_by,
        )

    @property
    def words(self) -> str:
        """Equal for two notes that differ only in case and spacing."""
        return " ".join(self.text.casefold().split())

    @functools.cached_property
    def digest(self) -> str:
        """A digest of the bullet that ignores wrapping, escapes and the pointer, which differs between stores."""
        fields = (
            self.id,
            self.text,
            self.since,
            self.until,
            self.trust,
            sorted(self.tags),
            str(self.privacy),
        )
        return hashlib.sha256(ascii(fields).encode()).hexdigest()[:16]

    @property
    def statement(self) -> str:
        """The text, with its subject's name if it has one."""
        return self.text if self.subject.name == Subject.name else f"{self.subject.name}: {self.text}"


@dataclass(frozen=True)
class Change:
    """A later line about a note, or one that closes a memory or a passage."""

    id: str
    until: str | None = None
    forgotten: bool = False
    tags: tuple[str, ...] = ()
    privacy: Level | None = None
    reached: str | None = None
    by: str | None = None
    """The id of the note that takes its place."""
    saved: str | None = None
    """The day on which a memory was closed."""


@dataclass(frozen=True)
class Unreadable:
    file: str
    line: int
    reason: str
    about: tuple[str, ...] = ()
    """The ids, or what is left of them, of the notes that it may have closed, hidden or made private."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}"

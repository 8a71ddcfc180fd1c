"""What a ledger holds, in terms that do not depend on the agent that wrote it."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from omwatch.agents import DEFAULT_AGENT


class SessionKind(StrEnum):
    INTERACTIVE = "interactive"
    SUBAGENT = "subagent"
    HEADLESS = "headless"


@dataclass(frozen=True)
class Header:
    session_id: str
    cwd: str
    parent_session: str | None = None
    """The path of the ledger that this one was forked from or started by, or else its session's id."""
    created_at: str | None = None
    has_ids: bool = True
    """False for Pi's version 1, whose entries have none."""
    agent: str = DEFAULT_AGENT
    spawned_by: str | None = None
    """The id of the session that started this one as its subagent."""
    kind: SessionKind = SessionKind.INTERACTIVE
    branch: str = ""
    """The git branch on which it began, for an agent that records only that."""
    undone: tuple[str, str] | None = None
    """For a file that continues a session from an earlier point: the span of time whose messages it undoes."""


@dataclass(frozen=True)
class Head:
    """How a ledger starts. `header` is None if entries come first, as after deletion while Pi has it open."""

    header: Header | None
    line: bytes
    end: int
    fields: dict[str, Any] = field(default_factory=dict)
    """The parsed header, for its format's own functions to read."""
    title: Entry | None = None
    """One that is rewritten in place, above the entries."""

    @property
    def agent(self) -> str:
        return self.header.agent if self.header else DEFAULT_AGENT


BLANK = "blank"
"""The type of an entry that says nothing, and only holds a place in the tree."""

PREVIOUS = "\0"
"""A parent id that means the preceding entry, for formats that are not a tree."""


@dataclass(slots=True)  # not frozen: that would double the cost of making one per line
class Entry:
    id: str
    type: str
    parent_id: str | None
    timestamp: str | None
    is_source: bool
    """Whether a record may cite it."""
    switch: bool | None
    """What an off switch sets persistence to; None for any other entry."""
    offset: int
    line: bytes
    """The evidence: exactly the bytes at `offset`."""
    fields: dict[str, Any]
    """The parsed line, for its format's own functions to read."""
    cwd: str = ""
    """The working directory from here on, for an agent that records a change of it."""
    branch: str = ""
    """The git branch, for an agent that records it."""
    amends: bool = False
    """Whether it replaces an earlier entry with its id. Otherwise the first entry with an id wins."""
    exchange_of: str = ""
    """The id of an entry whose exchange it is in, if that may not be its parent's."""


@dataclass(frozen=True)
class ParseProblem:
    """A bad line, or a bad record within a good line."""

    offset: int
    reason: str
    whole_line: bool = True


@dataclass(frozen=True)
class UnknownRow:
    """A row of a type that this version has not heard of."""


Found = Entry | ParseProblem | UnknownRow


def id_from(line: bytes) -> str:
    """For an entry that has no id of its own."""
    return hashlib.blake2b(line, digest_size=6).hexdigest()


MEMORY_ID = re.compile(r"[0-9a-f]{12}")
RELEVANCES = ("low", "medium", "high", "critical")


class MemoryKind(StrEnum):
    OBSERVATION = "observation"
    REFLECTION = "reflection"


@dataclass(frozen=True, slots=True)
class MemoryRecord:
    id: str
    kind: MemoryKind
    index: int
    """The position in the entry's array, invalid neighbours counted."""
    content: str
    cites: tuple[str, ...]
    """Entry ids for an observation, observation ids for a reflection; each once."""
    relevance: str | None = None
    timestamp: str | None = None


class Content(NamedTuple):
    origin: str
    text: str
    failed: bool = False
    """Whether it is the output of a tool or command that failed."""


class ActionKind(Enum):
    CALL = auto()
    SUCCESS = auto()
    ERROR = auto()
    RUN_END = auto()


@dataclass(frozen=True)
class Action:
    act: ActionKind
    tool: str = ""
    call_id: str = ""
    text: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)


class HintGiven(NamedTuple):
    """One of omwatch's own hints, as the ledger shows it."""

    memory_id: str
    signal: str
    text: str

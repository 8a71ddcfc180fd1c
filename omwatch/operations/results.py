"""What each operation answers. These are the JSON objects of the socket and of `--json`, key for key.

They are typed dicts, so that one definition serves on both sides of the socket. Add keys, and never remove one.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

from omwatch.render.status import Report as Report

# Parts of several results


class Excerpt(TypedDict):
    id: str
    text: str


def excerpts(found: Iterable[tuple[str, str]]) -> list[Excerpt]:
    return [{"id": id, "text": text} for id, text in found]


class NoteChange(TypedDict, total=False):
    """How a change to the notes went in git. With `question`, it is made once the ids come back as `confirmed`."""

    committed: bool
    warning: str | None
    question: str
    confirm: list[Excerpt]
    lean_context_is_behind: bool


# Reading ledgers


class Flushed(TypedDict):
    archived: int
    knowledge: str


class IgnoredFile(TypedDict):
    path: str
    reason: str | None


class Synced(TypedDict):
    archived: int
    passages: int
    ledgers: int
    excluded: int
    bad_lines: int
    bad_records: int
    ignored: list[IgnoredFile]
    knowledge: str
    errors: list[str]
    notices: list[str]


class Progress(TypedDict):
    bytes_behind: int
    bytes_total: int


class DiskUsage(TypedDict):
    by_kind: dict[str, int] | None


# Forgetting, privacy and restoring


class Sample(Excerpt):
    privacy: str


class Forgotten(NoteChange, total=False):
    """A note has only the keys up to `file`. The keys from `scrubbed` on come once the forget is confirmed."""

    kind: str
    target: str
    forgotten: int
    samples: list[Sample]
    file: str
    occurrences: int
    memories: int
    sessions: int
    evidence: int
    reflections: list[Sample]
    shared_evidence: list[str]
    passages: int
    passage_samples: list[Sample]
    notes_kept: list[str]
    scrubbed: bool
    knowledge: str
    errors: list[str]
    out_of_reach: list[str]


class LevelSet(NoteChange):
    id: str
    privacy: str
    knowledge: str
    errors: list[str]
    out_of_reach: list[str]


class Restored(NoteChange):
    """The counts are by kind."""

    added: dict[str, int]
    left_out: dict[str, int]
    erased: dict[str, int]
    knowledge: str
    errors: list[str]
    notices: list[str]
    out_of_reach: list[str]


class RestoreProgress(TypedDict):
    stage: str
    done: int
    total: int


# Search


class Hit(TypedDict):
    id: str
    kind: str
    text: str
    status: str
    date: str
    relevance: str | None
    project_id: str | None
    project: str | None
    scope: str
    type: str | None
    privacy: str
    score: float
    coverage: float
    share: float
    session_id: str | None
    entry_id: str | None
    agent: str | None
    role: str | None
    time: str | None
    excerpt: str | None
    excerpt_privacy: str | None
    count: int
    later_than: str | None
    replaces: list[str]
    rests_on_closed: list[str]


class Searched(TypedDict):
    mode: str
    caught_up: bool
    terms: list[str]
    hits: list[Hit]
    unreadable: list[str]
    confirm: NotRequired[list[Excerpt]]
    text: NotRequired[str]


# Sessions


class Session(TypedDict):
    id: str
    agent: str
    title: str
    started: str | None
    ended: str | None
    file: str | None
    exists: bool
    resume: str | None
    project: str
    written: list[str]
    read: list[str]
    spawned_by: str | None
    title_privacy: str


class SessionsListed(TypedDict):
    sessions: list[Session]
    caught_up: bool
    enabled: bool


class Passage(TypedDict):
    id: str
    role: str
    text: str
    entry_id: str
    time: str | None
    continues: bool


class SessionShown(Session):
    passages: list[Passage]
    total: int
    withheld: int


class Said(TypedDict):
    ids: list[str]
    role: str
    text: str
    privacy: str
    closed: str | None


class Joint(TypedDict):
    kind: str
    session_id: str | None
    entry_id: str | None
    messages: int


class Turn(TypedDict):
    entry_id: str
    time: str | None
    said: list[Said]
    cited_by: list[str]
    withheld: bool
    off_branch: bool
    subagent: bool
    joints: list[Joint]


class SessionPage(Session):
    """`start` is where this page begins, and so the `end` of the one before. `next` is where the next does."""

    turns: list[Turn]
    memories: list[Hit]
    ending: list[Joint]
    total: int
    around: str | None
    start: str | None
    has_earlier: bool
    next: str | None


class Day(TypedDict):
    date: str
    messages: int


class Activity(TypedDict):
    """`earlier` and `later` are the nearest days outside these on which anything was said."""

    days: list[Day]
    earlier: str | None
    later: str | None


# One memory, note or passage


class HintTried(TypedDict):
    at: str
    session: str
    signal: str
    outcome: str | None


class Relayed(TypedDict, total=False):
    """`text` and `details` replace the tool's result, and `append` adds to it. With neither, it is left."""

    text: str
    details: dict[str, Any]
    append: str
    withheld: bool
    confirm: list[Excerpt]


class Recalled(TypedDict):
    """One that is withheld has only `id`, `text`, `details`, `withheld` and perhaps `confirm`."""

    id: str
    text: str
    details: dict[str, Any]
    withheld: NotRequired[bool]
    confirm: NotRequired[list[Excerpt]]
    privacy: NotRequired[str]
    kind: NotRequired[str]
    status: NotRequired[str]
    occurrences: NotRequired[int]
    truncated: NotRequired[bool]
    weight: NotRequired[float]
    history: NotRequired[list[HintTried]]
    lines: NotRequired[list[str]]
    session_id: NotRequired[str]
    agent: NotRequired[str]
    passages: NotRequired[list[Passage]]
    until: NotRequired[str]
    replaced_by: NotRequired[str | None]
    replaces: NotRequired[list[str]]
    rests_on_closed: NotRequired[list[str]]


class Occurrence(TypedDict):
    session_id: str
    project_id: str
    entry_id: str | None
    """The first of the entries that it cites which the kept conversation has."""
    time: str | None
    status: str


class Source(TypedDict):
    session_id: str
    project_id: str
    entry_id: str
    in_conversation: bool
    time: str
    origin: str
    text: str
    privacy: str


class Described(TypedDict):
    """For a note or a passage, the keys that only apply to a memory are empty."""

    item: Hit
    until: str | None
    replaced_by: Hit | None
    replaces: list[Hit]
    later: list[Hit]
    supports: list[Hit]
    occurrences: list[Occurrence]
    total: int
    evidence: list[Source]
    truncated: bool
    gaps: dict[str, list[str]]
    hints: list[HintTried]
    lean_context: str | None


# What the agent is given, and the guard


class LeftOut(TypedDict):
    item: Hit
    standing: str


class GivenEvent(TypedDict):
    """A hint has `signal` and perhaps `item`. A verdict has `command`, `decision` and `reason`."""

    event: str
    at: str
    session_id: str
    signal: str | None
    item: Hit | None
    command: str | None
    decision: str | None
    reason: str | None


class Given(TypedDict):
    parts: list[str]
    block: str
    core_left_out: list[Hit]
    lean_context: str
    budget: int | None
    other_rows: int
    facts: list[Hit]
    left_out: list[LeftOut]
    has_more: bool
    events: list[GivenEvent]


class Context(TypedDict):
    block: str
    hint: str | None


class Judged(TypedDict):
    decision: str
    reason: str
    rule: str | None
    ask_seconds: float


class Brief(TypedDict):
    date: str
    new_memories: int
    memories: list[str]
    trouble: dict[str, int]
    hints: int


class Audited(TypedDict):
    path: str
    events: list[dict[str, Any]]


# Projects


class ListedProject(TypedDict):
    id: str
    root: str
    exists: bool
    memories: int
    sessions: int
    origin: str | None
    repository: str
    """An id that all the projects of one repository share."""
    why: NotRequired[str]
    through: NotRequired[str]
    """The id of the project with which it has that tie."""


class ProjectsListed(TypedDict):
    projects: list[ListedProject]


class ProjectsTied(ProjectsListed):
    changed: list[str]
    """The roots of the projects that are now read from here, or no longer are."""
    knowledge: str
    errors: list[str]


# Notes


class StoreMade(TypedDict):
    store: str


class NoteAdded(NoteChange):
    id: str
    created: bool
    file: str
    text: str
    closed: list[str]


class NoteClosed(NoteChange):
    id: str
    until: str | None
    changed: bool
    text: str
    closed: list[str]


class Reconciled(TypedDict):
    knowledge: str
    errors: list[str]


class NoteUndone(NoteChange):
    id: str
    undone: str
    text: str


class NoteMarked(NoteChange):
    id: str
    """A note that leaves the core is replaced by a copy, and this is the copy's."""
    core: bool
    changed: bool
    text: str


class NoteEvent(TypedDict):
    at: str
    action: str
    item: Hit
    can_undo: bool


class NoteHistory(TypedDict):
    events: list[NoteEvent]


class UnreadableLine(TypedDict):
    file: str
    line: int
    reason: str


class NotesImported(NoteChange):
    imported: int
    ids: list[str]
    known: int
    skipped: list[UnreadableLine]


class ExportedNote(TypedDict):
    id: str
    text: str
    scope: str
    trust: str
    since: str | None
    until: str | None
    tags: list[str]
    type: str
    name: str
    aliases: list[str]
    privacy: str
    evidence: str | None
    pointer: str | None


class ListedNote(ExportedNote):
    replaces: list[str]
    replaced_by: str | None
    file: str
    line: int
    status: str


class NotesListed(TypedDict):
    notes: list[ListedNote]
    unreadable: list[UnreadableLine]
    confirm: NotRequired[list[Excerpt]]


class NotesExported(TypedDict):
    notes: list[ExportedNote]
    unreadable: list[UnreadableLine]
    confirm: NotRequired[list[Excerpt]]

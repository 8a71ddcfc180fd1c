"""What each operation answers. These are the JSON objects of the socket and of `--json`, key for key.

They are typed dicts, so that one definition serves on both sides of the socket. Add keys, and never remove one.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

from omwatch.wording.status import Report as Report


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


class Excerpt(TypedDict):
    id: str
    text: str


class NoteChange(TypedDict, total=False):
    """How a change to the notes went in git. With `question`, it is made once the ids come back as `confirmed`."""

    committed: bool
    warning: str | None
    question: str
    confirm: list[Excerpt]
    lean_context_is_behind: bool


class Forgotten(NoteChange, total=False):
    """A note has only the first five. The last four come once it is confirmed."""

    kind: str
    target: str
    forgotten: int
    samples: list[Excerpt]
    file: str
    occurrences: int
    memories: int
    sessions: int
    evidence: int
    reflections: list[Excerpt]
    shared_evidence: list[str]
    passages: int
    passage_samples: list[Excerpt]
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
    """One that is withheld has only the first three, and perhaps `confirm`."""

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


class ListedProject(TypedDict):
    id: str
    root: str
    exists: bool
    memories: int
    sessions: int
    origin: str | None
    repository: str
    """The same for all the projects of one."""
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


class Reconciled(TypedDict):
    knowledge: str
    errors: list[str]


class NoteUndone(NoteChange):
    id: str
    undone: str
    text: str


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


def excerpts(found: Iterable[tuple[str, str]]) -> list[Excerpt]:
    return [{"id": id, "text": text} for id, text in found]

"""What each operation is asked, as one class. Its fields are the request's fields on the socket.

Every command imports this module, so it imports little. It does not postpone its annotations, since `wire` reads them.
"""

import dataclasses
import threading
from collections.abc import Callable
from dataclasses import Field, dataclass, field
from enum import Enum, auto
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    Self,
    TypeVar,
    cast,
    dataclass_transform,
)

from omwatch.protocol import DEFAULT_TIMEOUT_MS

if TYPE_CHECKING:
    from omwatch.operations import results  # noqa: F401 (named in quotes below)

R = TypeVar("R", covariant=True)
C = TypeVar("C", bound="type[Request[Any]]")

AbsolutePath = Annotated[str, "an absolute path"]
Milliseconds = Annotated[float, "how long the client will wait"]
LeafId = Annotated[str | None, "'' is the root, which is null on the socket; None names no leaf"]
Scope = Literal["project", "global", "all"]


class Runs(Enum):
    """Where a command has an operation performed."""

    ANYWHERE = auto()
    """In the daemon if it answers, else in the command's own process."""
    WITH_THE_LOCK = auto()
    """In the daemon if there is one, else in the command's own process once that has the lock."""
    HERE = auto()
    """In the command's own process, with its environment."""


_completing = threading.Lock()


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
class Request(Generic[R]):
    """`R` is the operation's result."""

    op: ClassVar[str]
    module: ClassVar[str]
    """In this package. Its function has the operation's name, and is imported on first use."""
    runs: ClassVar[Runs]

    def __new__(cls, **_: Any) -> Self:
        if "__dataclass_fields__" not in vars(cls) or _completing.locked():
            cls.fields()
        return super().__new__(cls)

    @classmethod
    def fields(cls) -> tuple[Field[Any], ...]:
        """A class becomes a frozen dataclass on first use. Doing all of them would slow each command by a tenth."""
        with _completing:
            for each in reversed(cls.__mro__):
                if (
                    issubclass(each, Request)
                    and "__dataclass_fields__" not in vars(each)
                    and each is not Request
                ):
                    dataclass(frozen=True, kw_only=True, eq=False, repr=False)(each)
        return dataclasses.fields(cast(Any, cls))


OPERATIONS: dict[str, type[Request[Any]]] = {}


def _operation(op: str, module: str, runs: Runs = Runs.ANYWHERE) -> Callable[[C], C]:
    def register(request: C) -> C:
        request.op, request.module, request.runs = op, module, runs
        OPERATIONS[op] = request
        return request

    return register


class Placed(Request[R]):
    """A request about the memories and notes that are in reach from a folder."""

    project: AbsolutePath | None = None
    """Needed unless the scope is wider."""
    store: AbsolutePath | None = None
    scope: Scope = "project"


class Asked(Placed[R]):
    """The session that asks, by its file or else by its id. What it has in its context is not offered back."""

    session_file: AbsolutePath | None = None
    session_id: str | None = None


class Narrowed(Asked[R]):
    since: str | None = None
    until: str | None = None
    agent_name: str | None = field(default=None, metadata={"on the socket": "by"})
    file: str | None = None


@_operation("flush", "flush", Runs.WITH_THE_LOCK)
class Flush(Request["results.Flushed"]):
    session_file: AbsolutePath
    leaf_id: LeafId = None
    reason: str | None = None
    session_bytes: int | None = None
    session_id: str | None = None
    cwd: str | None = None
    timeout_ms: Milliseconds = DEFAULT_TIMEOUT_MS


@_operation("sync", "sync", Runs.WITH_THE_LOCK)
class Sync(Request["results.Synced"]):
    files: tuple[AbsolutePath, ...] = ()
    all: bool | None = None
    project: AbsolutePath | None = None
    rescan: bool = False
    include_off: bool = False


@_operation("catch_up", "sync")
class CatchUp(Request["results.Progress"]):
    timeout_ms: Milliseconds = DEFAULT_TIMEOUT_MS


@_operation("progress", "sync")
class Progress(Request["results.Progress"]):
    pass


@_operation("status", "status")
class Status(Placed["results.Report"]):
    text: bool = False
    problems_only: bool = False
    """Leaves out the counts, whose cost grows with the archive."""


@_operation("disk_usage", "status", Runs.HERE)
class DiskUsage(Request["results.DiskUsage"]):
    pass


@_operation("forget", "forget", Runs.WITH_THE_LOCK)
class Forget(Placed["results.Forgotten"]):
    id: str | None = None
    session: str | None = None
    whole_project: bool = False
    matching: str | None = None
    confirm: bool = False


@_operation("privacy", "privacy", Runs.WITH_THE_LOCK)
class Privacy(Placed["results.LevelSet"]):
    id: str
    level: str


@_operation("restore", "restore", Runs.WITH_THE_LOCK)
class Restore(Placed["results.Restored"]):
    folder: AbsolutePath


@_operation("restore_progress", "restore")
class RestoreProgress(Request["results.RestoreProgress"]):
    pass


@_operation("project_list", "repositories")
class ProjectList(Request["results.ProjectsListed"]):
    pass


@_operation("project_show", "repositories")
class ProjectShow(Placed["results.ProjectsListed"]):
    pass


@_operation("project_link", "repositories", Runs.WITH_THE_LOCK)
class ProjectLink(Placed["results.ProjectsTied"]):
    other: str
    """An absolute path, or a project's id."""


@_operation("project_unlink", "repositories", Runs.WITH_THE_LOCK)
class ProjectUnlink(Placed["results.ProjectsTied"]):
    other: str


@_operation("search", "search")
class Search(Narrowed["results.Searched"]):
    kind: str | None = None
    session: str | None = None
    query: str | None = None
    limit: int | None = None
    as_of: str | None = None
    type: str | None = None
    has_recall: bool = False
    timeout_ms: Milliseconds = DEFAULT_TIMEOUT_MS


@_operation("session_list", "sessions")
class SessionList(Narrowed["results.SessionsListed"]):
    limit: int | None = None
    after: str | None = None
    """The id of the last session of the page before."""
    without_files: bool = False


@_operation("session_show", "sessions")
class SessionShow(Placed["results.SessionShown"]):
    id: str
    around: str | None = None


@_operation("session_page", "sessions")
class SessionPage(Placed["results.SessionPage"]):
    id: str
    around: str | None = None
    start: str | None = None
    end: str | None = None


@_operation("activity", "sessions")
class Activity(Placed["results.Activity"]):
    until: str | None = None
    days: int | None = None


@_operation("describe", "describe")
class Describe(Placed["results.Described"]):
    id: str
    with_later: bool = False


@_operation("given", "given")
class Given(Placed["results.Given"]):
    page: int | None = None


@_operation("recall", "recall")
class Recall(Placed["results.Recalled"]):
    id: str


@_operation("relay", "relay")
class Relay(Asked["results.Relayed"]):
    tool: str
    id: str | None = None
    text: str | None = None
    query: str | None = None
    limit: int | None = None
    has_recall: bool = False
    timeout_ms: Milliseconds = DEFAULT_TIMEOUT_MS


@_operation("context", "context")
class Context(Placed["results.Context"]):
    session_file: AbsolutePath | None = None
    error: str | None = None
    tool: str | None = None
    output: str | None = None
    call_id: str | None = None
    debug: bool = False
    timeout_ms: Milliseconds = DEFAULT_TIMEOUT_MS


@_operation("judge", "judge", Runs.HERE)
class Judge(Request["results.Judged"]):
    command: str
    project: AbsolutePath
    cwd: AbsolutePath | None = None
    other_cwds: tuple[AbsolutePath, ...] = ()
    session_id: str | None = None
    session_file: str | None = None


@_operation("brief", "events")
class Brief(Placed["results.Brief"]):
    pass


@_operation("audit", "events", Runs.HERE)
class Audit(Request["results.Audited"]):
    event: str | None = None
    limit: int | None = None
    store: AbsolutePath | None = None


@_operation("note_init", "notes", Runs.HERE)
class NoteInit(Placed["results.StoreMade"]):
    pass


@_operation("note_add", "notes", Runs.HERE)
class NoteAdd(Placed["results.NoteAdded"]):
    text: str
    is_global: bool = field(default=False, metadata={"on the socket": "global"})
    core: bool = False
    type: str | None = None
    name: str | None = None
    aliases: tuple[str, ...] = ()
    trust: str | None = None
    since: str | None = None
    tags: tuple[str, ...] = ()
    privacy: str | None = None
    evidence: str | None = None
    pointer: str | None = None
    replaces: str | None = None
    session_file: AbsolutePath | None = None


@_operation("note_close", "notes", Runs.HERE)
class NoteClose(Placed["results.NoteClosed"]):
    id: str
    until: str | None = None
    session_file: AbsolutePath | None = None


@_operation("note_undo", "notes", Runs.HERE)
class NoteUndo(Placed["results.NoteUndone"]):
    id: str | None = None
    """Refuse unless the latest change is about this."""


@_operation("note_core", "notes", Runs.HERE)
class NoteCore(Placed["results.NoteMarked"]):
    id: str
    off: bool = False
    session_file: AbsolutePath | None = None


@_operation("note_history", "note_lists", Runs.HERE)
class NoteHistory(Placed["results.NoteHistory"]):
    id: str | None = None


@_operation("notes_changed", "corrections", Runs.WITH_THE_LOCK)
class NotesChanged(Placed["results.Reconciled"]):
    pass


@_operation("note_import", "notes", Runs.HERE)
class NoteImport(Placed["results.NotesImported"]):
    source: AbsolutePath
    into: str | None = None
    session_file: AbsolutePath | None = None


@_operation("note_list", "note_lists", Runs.HERE)
class NoteList(Placed["results.NotesListed"]):
    about: str | None = None
    type: str | None = None
    name: str | None = None
    tags: tuple[str, ...] = ()
    as_of: str | None = None
    closed: bool = False


@_operation("note_export", "note_lists", Runs.HERE)
class NoteExport(Placed["results.NotesExported"]):
    pass

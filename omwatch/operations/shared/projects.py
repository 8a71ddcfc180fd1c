"""List the projects that are read together, and change which those are."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NotRequired, TypedDict

from omwatch.errors import Refused
from omwatch.model.audience import Audience
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.repositories import grouping, identify, linking
from omwatch.repositories.registry import Folder, ProjectRegistry
from omwatch.secrets.redact import scrub
from omwatch.store import projects, sessions, statistics
from omwatch.store.database import Database


class ProjectLinkRequest(ProjectRequest, frozen=True, kw_only=True):
    other: str
    """The other project's absolute path, or its id."""


class ProjectJson(TypedDict):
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


class ProjectListResult(TypedDict):
    projects: list[ProjectJson]


class ProjectLinkResult(ProjectListResult):
    changed: list[str]
    """The roots of the projects that are now read from here, or no longer are."""
    knowledge: str
    errors: list[str]


def change_links(
    runtime: Runtime,
    request: ProjectLinkRequest,
    audience: Audience,
    change: Callable[[ProjectRegistry, str, str], None],
) -> ProjectLinkResult:
    if not audience.is_owner:
        cause = "Only the user decides which projects share their memory."
        raise Refused("needs_user", cause, "Run the command in a terminal of your own.")
    engine, folder = runtime.engine, request.folder
    # The other project may be known only from sessions that are still unread.
    errors = [] if engine.is_up_to_date() else engine.read().errors
    with runtime.readers.snapshot() as db:
        record, own = projects.record_of(db), projects.for_folder(db, folder)
        others = linking.named(record, request.other, projects.roots(db))
    identify.adopt(record, own.root)
    before = grouping.reach(record, own.id)
    for other in others:
        change(record, own.id, other)
    engine.apply_rules()
    after = grouping.reach(record, own.id)
    knowledge, failures = engine.lean_context.catch_up({*before, *after})
    engine.finish_erasing()
    with runtime.readers.snapshot() as db:
        return {
            "projects": related_projects(db, folder),
            "changed": sorted(folder.root for folder in grouping.folders(record, {*before} ^ {*after})),
            "knowledge": knowledge,
            "errors": errors + failures,
        }


def related_projects(db: Database, folder: str) -> list[ProjectJson]:
    record, own = projects.record_of(db), projects.for_folder(db, folder)
    return [
        {**project_json(db, record.folder(id) or Folder(str(own.root))), "why": edge.why, "through": edge.one}
        for id, edge in grouping.reasons(record, own.id).items()
        if id == own.id or record.folder(id)
    ]


def project_json(db: Database, folder: Folder) -> ProjectJson:
    record, id = projects.record_of(db), folder.project.id
    return {
        "id": id,
        "root": folder.root,
        "exists": identify.is_in_place(record, Path(folder.root), id),
        "memories": statistics.memories_in(db, [id]),
        "sessions": sessions.count(db, [id]),
        "origin": folder.origin and scrub(folder.origin),
        "repository": min(grouping.members(record, id)),
    }

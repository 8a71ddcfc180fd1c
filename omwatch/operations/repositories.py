"""Listing the projects, saying why some are read together, and joining or parting them."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from omwatch.errors import Refused
from omwatch.model.audience import Audience
from omwatch.operations import requests, results
from omwatch.operations.runtime import Runtime, project_folder
from omwatch.privacy import tombstones
from omwatch.repositories import grouping, identify, linking
from omwatch.repositories.registry import Folder, ProjectRegistry
from omwatch.secrets.redact import scrub
from omwatch.store import ledgers, projects, sessions, statistics
from omwatch.store.database import Database


def project_list(
    runtime: Runtime, request: requests.ProjectList, audience: Audience
) -> results.ProjectsListed:
    with runtime.readers.snapshot() as db:
        found = [
            _listed(db, each) for each in grouping.folders(projects.record_of(db), projects.with_anything(db))
        ]
    return {"projects": sorted(found, key=lambda each: (each["root"], each["id"]))}


def project_show(
    runtime: Runtime, request: requests.ProjectShow, audience: Audience
) -> results.ProjectsListed:
    with runtime.readers.snapshot() as db:
        return {"projects": _in_reach(db, project_folder(request))}


def project_link(runtime: Runtime, request: requests.ProjectLink, audience: Audience) -> results.ProjectsTied:
    def link(record: ProjectRegistry, project_id: str, other: str) -> None:
        if other == project_id:
            raise Refused(
                "same_project", "That folder is in this very project.", "Name the other project's folder."
            )
        linking.link(record, project_id, other)

    return _tie(runtime, request, audience, link)


def project_unlink(
    runtime: Runtime, request: requests.ProjectUnlink, audience: Audience
) -> results.ProjectsTied:
    def unlink(record: ProjectRegistry, project_id: str, other: str) -> None:
        """What was forgotten while they were one stays forgotten in each. Only the other's exclusion ends."""
        reach = grouping.reach(record, project_id)
        with runtime.readers.snapshot() as db:
            stones = tombstones.of_projects(db, reach) if other in reach else []
        if stones:
            sides = reach[:2] if other == project_id else (project_id, other)
            runtime.engine.forget([each._replace(project_id=id) for id in sides for each in stones])
        linking.unlink(record, project_id, other)
        roots = {each.root for each in grouping.folders(record, reach)}
        held_back = runtime.engine.write(
            lambda db: ledgers.reconsider_excluded(
                db, lambda cwd: str(identify.root_for(record, cwd)) in roots
            )
        )
        if held_back := list(filter(os.path.exists, held_back)):
            runtime.engine.read(held_back)

    return _tie(runtime, request, audience, unlink)


def _tie(
    runtime: Runtime,
    request: requests.ProjectLink | requests.ProjectUnlink,
    audience: Audience,
    change: Callable[[ProjectRegistry, str, str], None],
) -> results.ProjectsTied:
    if not audience.is_owner:
        cause = "Only the user decides which projects share their memory."
        raise Refused("needs_user", cause, "Run the command in a terminal of your own.")
    engine, folder = runtime.engine, project_folder(request)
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
            "projects": _in_reach(db, folder),
            "changed": sorted(each.root for each in grouping.folders(record, {*before} ^ {*after})),
            "knowledge": knowledge,
            "errors": errors + failures,
        }


def _in_reach(db: Database, folder: str) -> list[results.ListedProject]:
    record, own = projects.record_of(db), projects.for_folder(db, folder)
    return [
        {**_listed(db, record.folder(id) or Folder(str(own.root))), "why": edge.why, "through": edge.one}
        for id, edge in grouping.reasons(record, own.id).items()
        if id == own.id or record.folder(id)
    ]


def _listed(db: Database, folder: Folder) -> results.ListedProject:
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

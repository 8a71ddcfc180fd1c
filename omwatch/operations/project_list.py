"""List every project that has memories or sessions."""

from __future__ import annotations

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import BaseRequest, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.projects import ProjectListResult, project_json
from omwatch.repositories import grouping
from omwatch.store import projects


@operation()
def project_list(runtime: Runtime, request: BaseRequest, audience: Audience) -> ProjectListResult:
    with runtime.readers.snapshot() as db:
        found = [
            project_json(db, folder)
            for folder in grouping.folders(projects.record_of(db), projects.with_anything(db))
        ]
    return {"projects": sorted(found, key=lambda project: (project["root"], project["id"]))}

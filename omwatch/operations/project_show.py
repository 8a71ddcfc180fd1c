"""List the projects that are read from a folder, and say why each is."""

from __future__ import annotations

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.projects import ProjectListResult, related_projects


@operation()
def project_show(runtime: Runtime, request: ProjectRequest, audience: Audience) -> ProjectListResult:
    with runtime.readers.snapshot() as db:
        return {"projects": related_projects(db, request.folder)}

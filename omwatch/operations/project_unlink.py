"""Keep another project apart from this one, whatever joined them. It is refused for an agent."""

from __future__ import annotations

import os

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.projects import ProjectLinkRequest, ProjectLinkResult, change_links
from omwatch.privacy import tombstones
from omwatch.repositories import grouping, identify, linking
from omwatch.repositories.registry import ProjectRegistry
from omwatch.store import ledgers


@operation(Runs.WITH_THE_LOCK)
def project_unlink(runtime: Runtime, request: ProjectLinkRequest, audience: Audience) -> ProjectLinkResult:
    def unlink(record: ProjectRegistry, project_id: str, other: str) -> None:
        """What was forgotten while they were one stays forgotten in each. Only the other's exclusion ends."""
        reach = grouping.reach(record, project_id)
        with runtime.readers.snapshot() as db:
            stones = tombstones.of_projects(db, reach) if other in reach else []
        if stones:
            sides = reach[:2] if other == project_id else (project_id, other)
            runtime.engine.forget([tombstone._replace(project_id=id) for id in sides for tombstone in stones])
        linking.unlink(record, project_id, other)
        roots = {folder.root for folder in grouping.folders(record, reach)}
        held_back = runtime.engine.write(
            ledgers.reconsider_excluded, lambda cwd: str(identify.root_for(record, cwd)) in roots
        )
        if held_back := list(filter(os.path.exists, held_back)):
            runtime.engine.read(held_back)

    return change_links(runtime, request, audience, unlink)

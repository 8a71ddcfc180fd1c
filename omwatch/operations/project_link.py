"""Read another project together with this one, in both directions. It is refused for an agent."""

from __future__ import annotations

from omwatch.errors import Refused
from omwatch.model.audience import Audience
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.projects import ProjectLinkRequest, ProjectLinkResult, change_links
from omwatch.repositories import linking
from omwatch.repositories.registry import ProjectRegistry


@operation(Runs.WITH_THE_LOCK)
def project_link(runtime: Runtime, request: ProjectLinkRequest, audience: Audience) -> ProjectLinkResult:
    def link(record: ProjectRegistry, project_id: str, other: str) -> None:
        if other == project_id:
            raise Refused(
                "same_project", "That folder is in this very project.", "Name the other project's folder."
            )
        linking.link(record, project_id, other)

    return change_links(runtime, request, audience, link)

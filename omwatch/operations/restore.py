"""Merge a backup into what is here. It is refused for an agent."""

from __future__ import annotations

from pathlib import Path

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import BaseRequest, Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import restoring
from omwatch.operations.shared.fields import AbsolutePath, ProjectRequest
from omwatch.operations.shared.restoring import RestoreResult
from omwatch.restoring.backup import Backup


class RestoreRequest(BaseRequest, frozen=True, kw_only=True):
    folder: AbsolutePath
    """The backup's folder."""
    project: AbsolutePath | None = None
    """A checkout that may be new to omwatch, and is to get its facts in Lean Context."""
    store: AbsolutePath | None = None


@operation(Runs.WITH_THE_LOCK)
def restore(runtime: Runtime, request: RestoreRequest, audience: Audience) -> RestoreResult:
    everything = ProjectRequest(project=request.project, store=request.store, scope="all")
    return restoring.merge_backup(
        runtime, Backup(Path(request.folder), runtime.paths, audience), everything, audience
    )

"""Give the stage of the restore that is under way, and how many rows are done."""

from __future__ import annotations

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import BaseRequest, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.restoring import RestoreProgressResult, current_progress


@operation()
def restore_progress(runtime: Runtime, request: BaseRequest, audience: Audience) -> RestoreProgressResult:
    return current_progress.copy()

"""Read every session file that changed, and answer as `progress` does when that is done or time is up.

This is for a client that has no file to flush. It does not wait for Lean Context.
"""

from __future__ import annotations

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import BaseRequest, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.progress import ProgressResult, progress


@operation()
def catch_up(runtime: Runtime, request: BaseRequest, audience: Audience) -> ProgressResult:
    if runtime.running:
        runtime.running.read_for(request.timeout)
    return progress(runtime, request, audience)

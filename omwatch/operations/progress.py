"""Say how many bytes of session files are still to be read."""

from __future__ import annotations

from typing import TypedDict

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import BaseRequest, operation
from omwatch.operations.core.runtime import Runtime


class ProgressResult(TypedDict):
    bytes_behind: int
    bytes_total: int


@operation()
def progress(runtime: Runtime, request: BaseRequest, audience: Audience) -> ProgressResult:
    if runtime.running is None:
        return {"bytes_behind": 0, "bytes_total": 0}
    backlog = runtime.running.progress()
    return {"bytes_behind": sum(backlog.unread.values()), "bytes_total": backlog.total}

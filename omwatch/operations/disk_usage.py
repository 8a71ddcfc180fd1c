"""Measure the archive's bytes by kind. That can take seconds, so `status` leaves it out for a large archive."""

from __future__ import annotations

from typing import TypedDict

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import BaseRequest, Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.store import usage


class DiskUsageResult(TypedDict):
    by_kind: dict[str, int] | None


@operation(Runs.HERE)
def disk_usage(runtime: Runtime, request: BaseRequest, audience: Audience) -> DiskUsageResult:
    with runtime.readers.snapshot() as db:
        return {"by_kind": usage.by_kind(db, runtime.paths.usage, quickly=False)}

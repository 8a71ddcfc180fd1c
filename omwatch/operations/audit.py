"""Give the newest events of the audit log."""

from __future__ import annotations

from typing import Annotated, Any, TypedDict

import msgspec

from omwatch.lookup import events
from omwatch.model.audience import Audience
from omwatch.operations.core.operation import BaseRequest, Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import AbsolutePath, ProjectRequest
from omwatch.system import audit as audit_log


class AuditRequest(BaseRequest, frozen=True, kw_only=True):
    event: str | None = None
    """List only `tool_call`, `verdict`, `signal` or `hint` events."""
    limit: Annotated[int, msgspec.Meta(ge=1)] = 50
    store: AbsolutePath | None = None


class AuditResult(TypedDict):
    path: str
    events: list[dict[str, Any]]


@operation(Runs.HERE)
def audit(runtime: Runtime, request: AuditRequest, audience: Audience) -> AuditResult:
    newest = [
        event for event in audit_log.read(runtime.paths.audit) if request.event in (None, event["event"])
    ]
    with runtime.view(ProjectRequest(scope="all", store=request.store), audience) as view:
        shown = events.released(view, newest[-request.limit :])
    return {"path": str(runtime.paths.audit), "events": shown}

"""Sum up today's new memories and trouble."""

from __future__ import annotations

from collections import Counter
from datetime import date
from typing import TypedDict

from omwatch.lookup.search import Question, search
from omwatch.model.audience import UNATTENDED, Audience
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.render import hits
from omwatch.system import audit as audit_log
from omwatch.system import clock

_COUNTED = 1000
_SHOWN = 8


class BriefResult(TypedDict):
    date: str
    new_memories: int
    memories: list[str]
    trouble: dict[str, int]
    hints: int


@operation()
def brief(runtime: Runtime, request: ProjectRequest, audience: Audience) -> BriefResult:
    today = str(date.today())
    with runtime.view(request, UNATTENDED) as view:  # the agent's tool prints what the user's command does
        new = [hit for hit in search(view, Question("", _COUNTED)).hits if hit["date"] == today]
        new = [hit for hit in new if hit["kind"] != "passage"]
        project_ids = view.project_ids
    logged = [
        event
        for event in audit_log.read(runtime.paths.audit)
        if event.get("project_id") in project_ids and clock.local(event["at"]).startswith(today)
    ]
    counts = Counter(event["signal"] for event in logged if event["event"] == "signal")
    counts += Counter(
        f"gate_{event['decision']}" for event in logged if event.get("decision") in ("ask", "block")
    )
    return {
        "date": today,
        "new_memories": len(new),
        "memories": [hits.line(hit)[:300] for hit in new[:_SHOWN]],
        "trouble": dict(counts),
        "hints": sum(event["event"] == "hint" for event in logged),
    }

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
        new = [each for each in search(view, Question("", _COUNTED)).hits if each["date"] == today]
        new = [each for each in new if each["kind"] != "passage"]
        project_ids = view.project_ids
    logged = [
        each
        for each in audit_log.read(runtime.paths.audit)
        if each.get("project_id") in project_ids and clock.local(each["at"]).startswith(today)
    ]
    trouble = Counter(each["signal"] for each in logged if each["event"] == "signal")
    trouble += Counter(
        f"gate_{each['decision']}" for each in logged if each.get("decision") in ("ask", "block")
    )
    return {
        "date": today,
        "new_memories": len(new),
        "memories": [hits.line(each)[:300] for each in new[:_SHOWN]],
        "trouble": dict(trouble),
        "hints": sum(each["event"] == "hint" for each in logged),
    }

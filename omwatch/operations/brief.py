"""What a project learnt today, and what went wrong in it."""

from __future__ import annotations

from collections import Counter
from datetime import date

from omwatch import audit, clock
from omwatch.operations.runtime import Runtime
from omwatch.privacy import Way
from omwatch.protocol import Reply, Request
from omwatch.search.find import find
from omwatch.wording import hits

_COUNTED = 1000
_SHOWN = 8


def brief(context: Runtime, request: Request) -> Reply:
    today = str(date.today())
    with context.view(request, Way.UNATTENDED) as view:  # the agent reads it too
        new = [hit for hit in find(view.db, view.query("", _COUNTED)).hits if hit.date == today]
        project_ids = view.project_ids
    events = [
        each
        for each in audit.read(context.paths.audit)
        if each.get("project_id") in project_ids and clock.local(each["at"]).startswith(today)
    ]
    trouble = Counter(each["signal"] for each in events if each["event"] == "signal")
    trouble += Counter(
        f"gate_{each['decision']}" for each in events if each.get("decision") in ("ask", "block")
    )
    return {
        "date": today,
        "new_memories": len(new),
        "memories": [hits.line(hit)[:300] for hit in new[:_SHOWN]],
        "trouble": dict(trouble),
        "hints": sum(each["event"] == "hint" for each in events),
    }

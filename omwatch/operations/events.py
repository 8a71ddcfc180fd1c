"""What the agent did and learnt: the audit log, and a summary of the day."""

from __future__ import annotations

from collections import Counter
from datetime import date

from omwatch.errors import Refused
from omwatch.lookup import events
from omwatch.lookup.search import Question, search
from omwatch.model.audience import UNATTENDED, Audience
from omwatch.operations import requests, results
from omwatch.operations.runtime import Runtime
from omwatch.render import hits
from omwatch.system import audit as audit_log
from omwatch.system import clock

_COUNTED = 1000
_SHOWN = 8
_DEFAULT_LINES = 50


def audit(runtime: Runtime, request: requests.Audit, audience: Audience) -> results.Audited:
    if request.limit is not None and request.limit < 1:
        raise Refused("bad_request", f"The limit cannot be {request.limit}.", "Use 1 or more.")
    newest = [each for each in audit_log.read(runtime.paths.audit) if request.event in (None, each["event"])]
    with runtime.view(requests.Placed(scope="all", store=request.store), audience) as view:
        shown = events.released(view, newest[-(request.limit or _DEFAULT_LINES) :])
    return {"path": str(runtime.paths.audit), "events": shown}


def brief(runtime: Runtime, request: requests.Brief, audience: Audience) -> results.Brief:
    today = str(date.today())
    with runtime.view(request, UNATTENDED) as view:  # the agent's tool prints what the user's command does
        new = [each for each in search(view, Question("", _COUNTED)).hits if each.date == today]
        new = [each for each in new if each.kind != "passage"]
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

"""The permission gate. It needs nothing of the archive, so it works whatever state that is in."""

from __future__ import annotations

from pathlib import Path

from omwatch import audit
from omwatch.guard import gate
from omwatch.ledger.entry import Header
from omwatch.operations.runtime import Runtime
from omwatch.project import Project
from omwatch.protocol import Reply, Request
from omwatch.retention import exclusion


def judge(context: Runtime, request: Request) -> Reply:
    """A verdict is logged if the request names its session, which the extension does unless persistence is off."""
    command, folder = request.required("command", str), request.path("project")
    cwd = request.path("cwd") if request.fields.get("cwd") else folder
    project, settings = Project.containing(folder), context.config
    verdict = gate.judge(command, Path(cwd), project.root, settings.guard)
    if session_id := request.optional("session_id", str):
        lineage = {request.optional("session_file", str) or folder: Header(session_id, folder)}
        if not exclusion.first_match(settings.exclude, lineage):
            fields = {"command": command, "decision": verdict.decision, "reason": verdict.reason}
            audit.record(context.paths.audit, "verdict", session_id, project.id, **fields)
    return {**vars(verdict), "ask_seconds": settings.guard.ask_seconds}

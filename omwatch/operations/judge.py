"""The permission gate. A verdict needs nothing of the archive, so it comes whatever state that is in."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

import apsw

from omwatch.errors import OmwatchError
from omwatch.guard import gate
from omwatch.model.audience import Audience
from omwatch.model.entry import Header
from omwatch.operations import requests, results
from omwatch.operations.runtime import Runtime
from omwatch.privacy import exclusion
from omwatch.privacy.forks import Lineage
from omwatch.repositories.project import Project
from omwatch.sources.jsonl import scan
from omwatch.store import ledgers
from omwatch.system import audit


def judge(runtime: Runtime, request: requests.Judge, audience: Audience) -> results.Judged:
    """A verdict is logged if the request names its session, which the extension does unless persistence is off."""
    project, settings = Project.containing(request.project), runtime.config.guard
    # Dotfiles kept in ~/.git must not make the whole home the project of a plain folder in it.
    root = Path(request.project) if Path.home().resolve().is_relative_to(project.root) else project.root
    cwd, others = Path(request.cwd or request.project), [Path(each) for each in request.other_cwds]
    verdict = gate.judge(request.command, cwd, root, settings, others)
    if request.session_id and _may_be_logged(runtime, request, request.session_id):
        fields = {"command": request.command, "decision": verdict.decision, "reason": verdict.reason}
        audit.record(runtime.paths.audit, "verdict", request.session_id, project.id, **fields)
    return {
        "decision": verdict.decision,
        "reason": verdict.reason,
        "rule": verdict.rule,
        "ask_seconds": settings.ask_seconds,
    }


def _may_be_logged(runtime: Runtime, request: requests.Judge, session_id: str) -> bool:
    """Not for a session that is excluded, itself or through a fork, and not if that cannot be told."""
    if not (patterns := runtime.config.exclude):
        return True
    scratch = runtime.paths.state
    with contextlib.suppress(OmwatchError, apsw.Error, OSError, ValueError), runtime.readers.snapshot() as db:
        known = {each.path: each.header for each in ledgers.with_session_id(db, session_id) if each.header}
        path = os.path.realpath(request.session_file or request.project)
        files = [(path, Header(session_id, request.project)), *known.items()]
        if header := request.session_file and path not in known and scan.header_at(path, scratch):
            files.append((path, header))
        return not any(exclusion.first_match(patterns, Lineage.of_file(db, *each, scratch)) for each in files)
    return False

"""Give the gate's verdict on a shell command. It needs nothing from the archive, so it works in any state."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import TypedDict

import apsw

from omwatch.errors import OmwatchError
from omwatch.guard import gate
from omwatch.model.audience import Audience
from omwatch.model.entry import Header
from omwatch.operations.core.operation import BaseRequest, Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import AbsolutePath
from omwatch.privacy import exclusion
from omwatch.privacy.forks import Lineage
from omwatch.repositories.project import Project
from omwatch.sources import scan
from omwatch.store import ledgers
from omwatch.system import audit


class JudgeRequest(BaseRequest, frozen=True, kw_only=True):
    command: str
    project: AbsolutePath
    cwd: AbsolutePath | None = None
    other_cwds: tuple[AbsolutePath, ...] = ()
    """Where else the shell may be."""
    session_id: str | None = None
    """Log the verdict under this session. The extension leaves it out while the session is off."""
    session_file: str | None = None
    """The session's file, which shows whether it is excluded."""


class JudgeResult(TypedDict):
    decision: str
    reason: str
    rule: str | None
    ask_seconds: float


@operation(Runs.HERE)
def judge(runtime: Runtime, request: JudgeRequest, audience: Audience) -> JudgeResult:
    project, settings = Project.containing(request.project), runtime.config.guard
    # Dotfiles kept in ~/.git must not make the whole home the project of a plain folder in it.
    root = Path(request.project) if Path.home().resolve().is_relative_to(project.root) else project.root
    cwd, others = Path(request.cwd or request.project), [Path(cwd) for cwd in request.other_cwds]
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


def _may_be_logged(runtime: Runtime, request: JudgeRequest, session_id: str) -> bool:
    """False for a session that is excluded, itself or through a fork, and whenever that cannot be told."""
    if not (patterns := runtime.config.exclude):
        return True
    scratch = runtime.paths.state
    with contextlib.suppress(OmwatchError, apsw.Error, OSError, ValueError), runtime.readers.snapshot() as db:
        known = {
            ledger.path: ledger.header for ledger in ledgers.with_session_id(db, session_id) if ledger.header
        }
        path = os.path.realpath(request.session_file or request.project)
        files = [(path, Header(session_id, request.project)), *known.items()]
        if header := request.session_file and path not in known and scan.header_at(path, scratch):
            files.append((path, header))
        return not any(exclusion.first_match(patterns, Lineage.of_file(db, *file, scratch)) for file in files)
    return False

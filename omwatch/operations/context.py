"""Give what goes before the model unasked: the core notes, and at most one hint."""

from __future__ import annotations

import contextlib
import logging
import os
import time
from datetime import date
from typing import TypedDict

from omwatch.context import choose, signals
from omwatch.context.choose import Hint
from omwatch.daemon.activity import TimedAction
from omwatch.errors import OmwatchError
from omwatch.lookup.view import View
from omwatch.model.audience import UNATTENDED, Audience
from omwatch.model.entry import Action, ActionKind
from omwatch.notes.note import CORE, GLOBAL, Note
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import AbsolutePath, ProjectRequest
from omwatch.render import core_notes
from omwatch.store import ledgers
from omwatch.store.ledgers import ReadState, SessionKey

log = logging.getLogger(__name__)
_READING_SHARE = 0.25  # of the deadline. A ledger that is further behind gets its hint another time.


class ContextRequest(ProjectRequest, frozen=True, kw_only=True):
    session_file: AbsolutePath | None = None
    error: str | None = None
    """A failed tool result that is not in the session file yet."""
    output: str | None = None
    """A tool result that succeeded, but may show a failure."""
    tool: str | None = None
    call_id: str | None = None
    debug: bool = False
    """Log what is given, and why."""


class ContextResult(TypedDict):
    block: str
    hint: str | None


@operation()
def context(runtime: Runtime, request: ContextRequest, audience: Audience) -> ContextResult:
    debug = request.debug or os.environ.get("OMWATCH_DEBUG") == "1"
    path = _catch_up(runtime, request)
    with runtime.view(request, UNATTENDED) as view:  # whoever asks, a model reads it
        block = core_notes.block(core_notes_in(view), runtime.config.context.core_characters)
        session = path and _listening_session(view, path)
        hint = _hint(runtime, request, view, session, debug) if session else None
    if session:
        runtime.engine.activity.write_log()
    if debug and block and _result_in(request) is None:
        log.info("Injected the core notes %s", " ".join(core_notes.ids_in(block)))
    return {"block": block, "hint": hint.text if hint else None}


def core_notes_in(view: View) -> list[Note]:
    notes = [note for note in view.notes() if CORE in note.tags and note.status_on(date.today()) == "active"]
    return [note for note in notes if note.scope == GLOBAL or note.scope in view.note_scopes.visible]


def _catch_up(runtime: Runtime, request: ContextRequest) -> str | None:
    """The session's ledger, if it could be read in time."""
    if runtime.running and request.session_file:
        with contextlib.suppress(OmwatchError):
            path = os.path.realpath(request.session_file)
            runtime.running.flush(path, request.timeout * _READING_SHARE)
            return path
    return None


def _listening_session(view: View, path: str) -> SessionKey | None:
    """None for a ledger that is off, excluded or not yet written."""
    ledger = ledgers.find(view.db, path)
    return ledger.session if ledger and ledger.state is ReadState.READ and not ledger.last_off else None


def _result_in(request: ContextRequest) -> Action | None:
    """The tool result that Pi is asking about, which is not in the ledger yet."""
    act, text = (
        (ActionKind.SUCCESS, request.output) if request.error is None else (ActionKind.ERROR, request.error)
    )
    return (
        None if text is None else Action(act, request.tool or "", request.call_id or str(time.time()), text)
    )


def _hint(
    runtime: Runtime, request: ContextRequest, view: View, session: SessionKey, debug: bool
) -> Hint | None:
    activity = runtime.engine.activity
    if result := _result_in(request):
        if signals.event_of(result, time.time()) is None:
            return None  # a hint comes only with a failure, or at the start of a run
        activity.add([TimedAction(session, result, time.time())])
    for signal in activity.signals().get(session, ()):
        for hint in choose.candidates(view, session.id, signal, runtime.config.hints.min_weight):
            if activity.claim_hint(session, hint.hit["id"], signal, hint.weight):
                if debug:
                    why = f"{signal.kind} x{signal.count}, {hint.hit['share']:.0%} of the terms, weight {hint.weight}"
                    log.info("Injected the hint %s into session %s: %s", hint.hit["id"], session.id, why)
                return hint
        if debug:
            log.info(
                "No hint for %s in session %s: no strong match that may be given", signal.kind, session.id
            )
    return None

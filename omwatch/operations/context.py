"""What goes before the model unasked: the core notes, and at most one hint."""

from __future__ import annotations

import contextlib
import logging
import os
import time

from omwatch.archive import ledgers
from omwatch.archive.ledgers import Session, State
from omwatch.engine.engine import Engine
from omwatch.errors import OmwatchError
from omwatch.hints import choose, signals
from omwatch.hints.choose import Hint
from omwatch.ledger.entry import Act, Action
from omwatch.lookup.view import View
from omwatch.operations import flush
from omwatch.operations.runtime import Runtime
from omwatch.privacy import Way
from omwatch.protocol import Reply, Request
from omwatch.wording import core_notes

log = logging.getLogger(__name__)

_READING_SHARE = 0.25  # of the deadline. A ledger that is further behind gets its hint another time.


def context(context: Runtime, request: Request) -> Reply:
    debug = request.flag("debug") or os.environ.get("OMWATCH_DEBUG") == "1"
    path = (
        _catch_up(context.running, request)
        if context.running and request.fields.get("session_file")
        else None
    )
    with context.view(request, Way.UNATTENDED) as view:
        block = core_notes.block(view, context.config.context.core_characters)
        session = path and _listening_session(view, path)
        hint = _hint(context, request, view, session, debug) if session else None
    if debug and block and "error" not in request.fields:
        log.info("Injected the core notes %s", " ".join(core_notes.ids_in(block)))
    return {"block": block, "hint": hint and hint.text}


def _catch_up(engine: Engine, request: Request) -> str | None:
    path = os.path.realpath(request.path("session_file"))
    with contextlib.suppress(OmwatchError):
        flush.archive(engine, Request("flush", {}), path, time.monotonic() + request.timeout * _READING_SHARE)
        return path
    return None


def _listening_session(view: View, path: str) -> Session | None:
    """None for a ledger that is off, excluded or not yet written."""
    ledger = ledgers.find(view.db, path)
    return ledger.session if ledger and ledger.state is State.READ and not ledger.last_off else None


def _hint(context: Runtime, request: Request, view: View, session: Session, debug: bool) -> Hint | None:
    observer, settings = context.engine.observer, context.config.hints
    # The result that Pi is asking about is not in the ledger yet.
    if (error := request.optional("error", str)) is not None:
        failure = Action(Act.ERROR, call_id=request.optional("call_id", str) or str(time.time()), text=error)
        if event := signals.event_of(failure, time.time()):
            observer.add(session, event)
    for signal in observer.windows.signals(settings).get(session, ()):
        for hint in choose.candidates(view, session.id, signal, settings.min_weight):
            if observer.windows.claim(session, hint.hit.id):
                observer.record("hint", session, id=hint.hit.id, signal=signal.kind, weight=hint.weight)
                if debug:
                    why = f"{signal.kind} x{signal.count}, {hint.hit.share:.0%} of the terms, weight {hint.weight}"
                    log.info("Injected the hint %s into session %s: %s", hint.hit.id, session.id, why)
                return hint
        if debug:
            log.info(
                "No hint for %s in session %s: no strong match that may be given", signal.kind, session.id
            )
    return None

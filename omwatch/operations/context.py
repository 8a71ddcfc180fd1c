"""Give what goes before the model unasked: the core notes, a briefing, related history, and at most one hint."""

from __future__ import annotations

import contextlib
import logging
import os
import time
from collections.abc import Iterator
from datetime import date
from typing import Annotated, TypedDict

from omwatch.context import briefing, choose, given_log, related, signals
from omwatch.context.choose import Hint
from omwatch.context.given_log import Addition
from omwatch.daemon.activity import TimedAction
from omwatch.errors import OmwatchError
from omwatch.lookup.sessions import Summary
from omwatch.lookup.view import View
from omwatch.model.audience import UNATTENDED, Audience
from omwatch.model.disclosed import HitJson
from omwatch.model.entry import Action, ActionKind
from omwatch.model.session_json import SessionJson
from omwatch.notes.note import CORE, GLOBAL, Note
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import AbsolutePath, ProjectRequest
from omwatch.operations.shared.sessions import session_json
from omwatch.privacy import exclusion
from omwatch.render import core_notes, unasked
from omwatch.store import ledgers
from omwatch.store.ledgers import ReadState, SessionKey
from omwatch.system.text import count
from omwatch.system.validation import one_of

log = logging.getLogger(__name__)
_READING_SHARE = 0.25  # of the deadline. A ledger that is further behind gets its hint another time.


class ContextRequest(ProjectRequest, frozen=True, kw_only=True):
    session_file: AbsolutePath | None = None
    session_id: str | None = None
    """The session that is given it. Without one, nothing is recorded."""
    start: bool = False
    """Whether the session is new, and so gets a briefing."""
    prompt: str | None = None
    """The prompt for which to find related history."""
    only_core: bool = False
    """Give nothing but the core notes, as without the part `context`."""
    core_in_text: Annotated[str, one_of(("never", "always", "if_changed"))] = "never"
    """When `text` starts with the core notes, for an agent whose system prompt cannot take them."""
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
    text: str
    """To add as a message."""
    notice: str
    """One line that tells the user what was added."""
    sessions: list[SessionJson]
    hits: list[HitJson]


@operation()
def context(runtime: Runtime, request: ContextRequest, audience: Audience) -> ContextResult:
    debug, settings = request.debug or os.environ.get("OMWATCH_DEBUG") == "1", runtime.config.context
    path = None if request.only_core else _catch_up(runtime, request)
    with runtime.view(request, UNATTENDED) as view:  # whoever asks, a model reads it
        block = core_notes.block(core_notes_in(view), settings.core_characters)
        result: ContextResult = {
            "block": block,
            "hint": None,
            "text": "",
            "notice": "",
            "sessions": [],
            "hits": [],
        }
        additions = list(_core_notes(runtime, request, block))
        patterns = runtime.policy.exclude
        is_kept_out = bool(patterns) and exclusion.covers(
            view.db, patterns, request.project or "/", runtime.paths.state
        )
        if not (request.only_core or is_kept_out):
            additions += _history(runtime, request, view, result)
        session = path and _listening_session(view, path)
        if hint := _hint(runtime, request, view, session, debug) if session else None:
            result["hint"] = hint.text
        for addition in additions if request.session_id and not is_kept_out else ():
            given_log.record(runtime.paths, view, request.session_id or "", addition)
    if session:
        runtime.engine.activity.write_log()
    if debug and block and _result_in(request) is None:
        log.info("Injected the core notes %s", " ".join(core_notes.ids_in(block)))
    texts = [
        addition.text for addition in additions if addition.kind != "core" or request.core_in_text != "never"
    ]
    notices = [addition.notice for addition in additions] + ([f"a hint, {hint.hit['id']}"] if hint else [])
    return {
        **result,
        "text": "\n".join(texts),
        "notice": f"added {', and '.join(notices)}." if notices else "",
    }


def _core_notes(runtime: Runtime, request: ContextRequest, block: str) -> Iterator[Addition]:
    ids = core_notes.ids_in(block)
    if request.core_in_text == "if_changed":
        earlier = [
            line["ids"]
            for line in given_log.to_session(runtime.paths, request.session_id or "")
            if line["event"] == "core"
        ]
        is_due = earlier[-1:] != [ids]
    else:
        is_due = request.start or request.core_in_text == "always"
    if block and is_due:
        text = block if request.core_in_text == "never" else unasked.framed([block])
        yield Addition("core", text, count(len(ids), "core note"), ids)


def _history(
    runtime: Runtime, request: ContextRequest, view: View, result: ContextResult
) -> Iterator[Addition]:
    """The briefing and the related history. Their sessions and hits go into `result`."""

    def given_ids() -> set[str]:
        earlier = given_log.to_session(runtime.paths, request.session_id) if request.session_id else []
        return {id for line in earlier for id in line["ids"]} | {*core_notes.ids_in(result["block"])}

    settings = runtime.config.context
    if (
        request.start
        and settings.briefing
        and (briefed := briefing.for_new_session(view, request.session_id))
    ):
        result["sessions"] = [session_json(view, Summary(heading, [], [])) for heading in briefed[1]]
        yield briefed[0]
    if request.prompt and settings.recall:
        in_view = view.messages_in_view(request.session_id, request.session_file)
        if found := related.for_prompt(view, request.prompt, in_view, given_ids):
            result["hits"] = found[1]
            yield found[0]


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

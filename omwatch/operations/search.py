"""Searching the notes, the memories and the passages."""

from __future__ import annotations

import itertools
from dataclasses import replace

from omwatch.lookup import search as lookup
from omwatch.lookup import sessions
from omwatch.lookup.filters import Narrowing
from omwatch.lookup.view import View
from omwatch.model.audience import Audience, AudienceKind
from omwatch.notes.note import TYPES
from omwatch.operations import filters, hit_result, requests, results
from omwatch.operations.runtime import Runtime
from omwatch.render import conversation, hits
from omwatch.search import tokenize
from omwatch.search.query import KINDS
from omwatch.system import clock

_DEFAULT_LIMIT = 10
_SESSIONS_SHOWN = 12
_OUTLINE_FACTOR = 3
_MODEL_SHARE = 0.7  # of the deadline; the rest is kept for answering with words alone


def search(runtime: Runtime, request: requests.Search, audience: Audience) -> results.Searched:
    settings, is_tool = runtime.config.search, audience.kind is AudienceKind.AGENT
    question = lookup.Question(
        request.query or "",
        filters.limit_of(request.limit, settings.hits if is_tool else _DEFAULT_LIMIT),
        filters.one_of(KINDS, request.kind, "kind"),
        filters.one_of((*TYPES, "note"), request.type, "type"),
        clock.parse_date(request.as_of, last=True) if request.as_of else None,
        filters.narrowing_of(request, request.session),
    )
    similarity = runtime.embedder.similarity(request.timeout_ms / 1000 * _MODEL_SHARE)
    with runtime.view(request, audience) as view:
        question = replace(question, in_view=view.messages_in_view(request.session_id, request.session_file))
        found = lookup.search(view, question, similarity)
        result: results.Searched = {
            "mode": found.mode,
            "caught_up": filters.is_caught_up(runtime, view.db, thorough=not found.hits),
            "terms": [spelling for term in tokenize.terms(question.text) for spelling in term.spellings],
            "hits": [hit_result.of(view, each) for each in found.hits],
            "unreadable": [str(each) for each in view.unreadable()],
        }
        if is_tool:
            advice = hits.how_to_recall(request.has_recall, request.scope)
            answer = hits.answer(found.hits, result["caught_up"], advice, settings.characters)
            result["text"] = _with_sessions(view, question, answer, _OUTLINE_FACTOR * settings.characters)
    if found.held:
        result["confirm"] = results.excerpts(found.held)
    return result


def _with_sessions(view: View, question: lookup.Question, answer: str, room: int) -> str:
    """An agent that gives filters and no words is asking what went on: in one session, or in several."""
    narrowed, folder = question.narrowing, str(view.project.root)
    if question.text.strip() or question.kind or question.note_type or narrowed == Narrowing():
        return answer
    newest = itertools.islice(sessions.listed(view, narrowed, folder, question.in_view), _SESSIONS_SHOWN)
    if not (listed := [sessions.with_files(view, each, question.in_view) for each in newest]):
        return answer
    if narrowed.session:
        return conversation.outline(
            sessions.transcript(view, narrowed.session, folder, question.in_view), room
        )
    return f"{conversation.listing(listed)}\n\nThe newest of it:\n{answer}"

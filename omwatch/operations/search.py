"""Search the notes, the memories and the passages. With no query, list the newest."""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from typing import Annotated, NotRequired, TypedDict

from omwatch.lookup import search as lookup
from omwatch.lookup import sessions
from omwatch.lookup.session_list import SessionList, first
from omwatch.lookup.view import View
from omwatch.model.audience import Audience, AudienceKind
from omwatch.model.disclosed import HitJson
from omwatch.model.filter import Filter
from omwatch.model.item import KINDS
from omwatch.model.message import Role
from omwatch.notes.note import TYPES
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.excerpts import ExcerptJson, excerpts
from omwatch.operations.shared.fields import FilteredRequest, Limit
from omwatch.operations.shared.freshness import is_caught_up
from omwatch.operations.shared.sessions import session_json
from omwatch.render import conversation, hits, session_report
from omwatch.search import intent, tokenize
from omwatch.system import clock
from omwatch.system.validation import one_of

_DEFAULT_LIMIT = 10
_SESSIONS_SHOWN, _RECENT_SESSIONS = 30, 5
_OUTLINE_FACTOR = 3
_MODEL_SHARE = 0.7  # of the deadline; the rest is kept for answering with words alone


class SearchRequest(FilteredRequest, frozen=True, kw_only=True):
    query: str | None = None
    """A question or keywords. Identifiers, paths and error text work well."""
    kind: Annotated[str, one_of(KINDS)] | None = None
    """A passage is what was said or run."""
    role: Annotated[str, one_of([role.value for role in Role])] | None = None
    """Only passages of this speaker. `user` finds the user's own words."""
    session: str | None = None
    """Search only the session with this id."""
    type: Annotated[str, one_of((*TYPES, "note"))] | None = None
    """Find only notes about this type of subject. `note` means any."""
    as_of: str | None = None
    """YYYY-MM-DD: only what was known on that day."""
    limit: Limit | None = None
    after: str | None = None
    """To go on with a list of sessions: the last id in it."""
    has_recall: bool = False
    """Whether the agent has a `recall` tool for the answer to point to."""

    def filter(self) -> Filter:
        as_of = clock.parse_date(self.as_of, last=True) if self.as_of else None
        wanted = replace(
            super().filter(), kind=self.kind, note_type=self.type, session=self.session or None, as_of=as_of
        )
        return replace(wanted, kind="passage", roles=frozenset([Role(self.role)])) if self.role else wanted


class SearchResult(TypedDict):
    mode: str
    caught_up: bool
    terms: list[str]
    hits: list[HitJson]
    closest: list[HitJson]
    """Weak matches, if `hits` is empty."""
    unreadable: list[str]
    confirm: NotRequired[list[ExcerptJson]]
    text: NotRequired[str]
    """For an agent: the answer in words."""


@operation()
def search(runtime: Runtime, request: SearchRequest, audience: Audience) -> SearchResult:
    settings, is_tool = runtime.config.search, audience.kind is AudienceKind.AGENT
    limit = request.limit or (settings.hits if is_tool else _DEFAULT_LIMIT)
    question = lookup.Question(request.query or "", limit, request.filter())
    if intent.asks_for_recent_work(question.text):
        question = replace(
            question, text="", filter=replace(question.filter, until=question.filter.until or date.max)
        )
    similarity = runtime.embedder.similarity(request.timeout * _MODEL_SHARE)
    with runtime.view(request, audience) as view:
        question = replace(question, in_view=view.messages_in_view(request.session_id, request.session_file))
        found = lookup.search(view, question, similarity)
        result: SearchResult = {
            "mode": found.mode,
            "caught_up": is_caught_up(runtime, view.db, thorough=not found.hits),
            "terms": [spelling for term in tokenize.terms(question.text) for spelling in term.spellings],
            "hits": found.hits,
            "closest": found.closest,
            "unreadable": [str(unreadable) for unreadable in view.unreadable()],
        }
        if is_tool:
            advice = hits.how_to_recall(request.has_recall, request.scope)
            answer = hits.answer(found.hits, result["caught_up"], advice, settings.characters, found.closest)
            result["text"] = _with_sessions(
                view, request, question, answer, _OUTLINE_FACTOR * settings.characters
            )
    if found.held:
        result["confirm"] = excerpts(found.held)
    return result


def _with_sessions(
    view: View, request: SearchRequest, question: lookup.Question, answer: str, room: int
) -> str:
    """An agent that gives filters and no words is asking what went on: in one session, or in several."""
    narrowed, folder = question.filter, str(view.project.root)
    if (
        question.text.strip()
        or narrowed.kind
        or narrowed.note_type
        or replace(narrowed, as_of=None) == Filter()
    ):
        return answer
    after = sessions.stored_session(view, request.after) if request.after else None
    every = SessionList(view, narrowed, question.in_view).headings(folder, after)
    listed, more = first(every, request.limit or (_RECENT_SESSIONS if request.query else _SESSIONS_SHOWN))
    if not listed:
        return answer
    if narrowed.session:
        return conversation.outline(
            sessions.transcript(view, narrowed.session, folder, question.in_view), room
        )
    summaries = [sessions.with_files(view, heading, question.in_view) for heading in listed]
    report = session_report.for_model([session_json(view, summary) for summary in summaries], more)
    return report if after else f"{report}\n\nThe newest of it:\n{answer}"

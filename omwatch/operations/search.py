"""Searching the memories and the notes."""

from __future__ import annotations

from omwatch import clock
from omwatch.archive import ledgers, projects
from omwatch.archive.database import Database
from omwatch.engine import discovery
from omwatch.errors import Refused, nearest
from omwatch.lookup import search as lookup
from omwatch.notes.note import TYPES
from omwatch.operations import requests, results
from omwatch.operations.runtime import Runtime
from omwatch.privacy import Audience, AudienceKind
from omwatch.search import indexes, words
from omwatch.search.hit import Hit
from omwatch.wording import hits

MAX_LIMIT = 1000

_DEFAULT_LIMIT = 10
_MODEL_SHARE = 0.7  # of the deadline; the rest is kept for answering with words alone


def search(runtime: Runtime, request: requests.Search, audience: Audience) -> results.Searched:
    settings, is_tool = runtime.config.search, audience.kind is AudienceKind.AGENT
    query, limit = request.query or "", request.limit
    if limit is not None and not 1 <= limit <= MAX_LIMIT:
        raise Refused("bad_request", f"The limit cannot be {limit}.", f"Use 1 to {MAX_LIMIT}.")
    if request.type and request.type not in (types := (*TYPES, "note")):
        raise Refused(
            "bad_request", f"Unknown type {request.type[:40]!r}.", nearest(request.type[:40], types)
        )
    limit = limit or (settings.hits if is_tool else _DEFAULT_LIMIT)
    day = clock.parse_day(request.as_of, last=True) if request.as_of else None
    similarity = runtime.embedder.similarity(request.timeout_ms / 1000 * _MODEL_SHARE)
    with runtime.view(request, audience) as view:
        found = lookup.search(view, query, limit, day, request.type or None, similarity)
        result: results.Searched = {
            "mode": found.mode,
            "caught_up": indexes.is_whole(view.db)
            and not _has_unread(runtime, view.db, thorough=not found.hits),
            "terms": [spelling for term in words.terms(query) for spelling in term.spellings],
            "hits": [_as_result(view.db, each) for each in found.hits],
            "unreadable": [str(each) for each in view.unreadable()],
        }
    if found.held:
        result["confirm"] = results.excerpts(found.held)
    if is_tool:
        advice = hits.how_to_recall(request.has_recall, request.scope)
        result["text"] = hits.answer(found.hits, result["caught_up"], advice, settings.characters)
    return result


def _as_result(db: Database, found: Hit) -> results.Hit:
    return {
        "id": found.id,
        "kind": found.kind,
        "text": found.text,
        "status": found.status,
        "date": found.date,
        "relevance": found.relevance,
        "project_id": found.project_id,
        "scope": found.scope,
        "type": found.type,
        "privacy": found.privacy,
        "score": found.score,
        "coverage": found.coverage,
        "share": found.share,
        "project": str(projects.root_of(db, found.project_id)) if found.project_id else None,
    }


def _has_unread(runtime: Runtime, db: Database, thorough: bool) -> bool:
    """Where no watcher keeps track, this takes a stat of every ledger, which only a miss is worth."""
    engine = runtime.running
    if engine and engine.is_behind():
        return True
    if not thorough or (engine and engine.watching not in (None, "flushes only")):
        return False
    return any(
        discovery.survey(
            discovery.roots(runtime.paths, runtime.config), ledgers.stamps(db, runtime.policy)
        ).changed.values()
    )

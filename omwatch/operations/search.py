"""Searching the memories."""

from __future__ import annotations

from omwatch import clock
from omwatch.archive import ledgers, projects
from omwatch.archive.database import Database
from omwatch.engine import discovery
from omwatch.errors import Refused
from omwatch.notes.note import TYPES
from omwatch.operations.runtime import Runtime
from omwatch.privacy import Disclosure
from omwatch.protocol import Reply, Request
from omwatch.search import index, words
from omwatch.search.find import find
from omwatch.wording import hits

MAX_LIMIT = 1000

_DEFAULT_LIMIT = 10
_MODEL_SHARE = 0.7  # of the deadline; the rest is kept for answering with words alone


def search(context: Runtime, request: Request) -> Reply:
    settings, for_agent = context.config.search, request.flag("agent")
    limit = request.optional("limit", int)
    if limit is not None and not 1 <= limit <= MAX_LIMIT:
        raise Refused("bad_request", f"The limit cannot be {limit}.", f"Use 1 to {MAX_LIMIT}.")
    limit = limit or (settings.hits if for_agent else _DEFAULT_LIMIT)
    text, as_of, kind = (request.optional(name, str) or "" for name in ("query", "as_of", "type"))
    day = clock.parse_day(as_of, last=True) if as_of else None
    similarity = context.meaning.similarity(request.timeout * _MODEL_SHARE)
    with context.view(request) as view:
        type = request.choice("type", (*TYPES, "note"), "") if kind else None
        found = find(
            view.db, view.query(text, limit, day, type, askable=request.flag("can_confirm")), similarity
        )
        shown = [hit for hit in found.hits if view.verdict(hit.id, hit.privacy) is Disclosure.SHOW]
        caught_up = index.is_caught_up(view.db) and not _has_unread(context, view.db, thorough=not shown)
        roots = {id: str(projects.root_of(view.db, id)) for id in {hit.project_id for hit in shown} if id}
    reply: Reply = {
        "mode": found.mode,
        "caught_up": caught_up,
        "terms": [spelling for term in words.terms(text) for spelling in term.spellings],
        "hits": [vars(hit) | {"project": roots.get(hit.project_id or "")} for hit in shown],
        "unreadable": [f"{view.shelf.root}/{each}" for each in view.shelf.unreadable],
    }
    if len(shown) < len(found.hits):
        reply["confirm"] = [{"id": hit.id, "text": hit.text[:400]} for hit in found.hits if hit not in shown]
    if for_agent:
        advice = hits.how_to_recall(request.flag("has_recall"), view.scope)
        reply["text"] = hits.answer(shown, caught_up, advice, settings.characters)
    return reply


def _has_unread(context: Runtime, db: Database, thorough: bool) -> bool:
    """Where no watcher keeps track, this takes a stat of every ledger, which only a miss is worth."""
    if context.running and context.running.backlog.snapshot()[0]:
        return True
    if not thorough or (context.watcher and context.watcher.method != "flushes only"):
        return False
    return any(
        discovery.survey(discovery.roots(context.paths, context.config), ledgers.stamps(db)).changed.values()
    )

"""Searching the memories."""

from __future__ import annotations

from omwatch import clock
from omwatch.archive import ledgers, projects
from omwatch.archive.database import Database
from omwatch.assist import hits
from omwatch.daemon import discovery
from omwatch.daemon.context import Context
from omwatch.errors import Refused
from omwatch.protocol import Reply, Request
from omwatch.search import index, words
from omwatch.search.find import Query, find

SCOPES = ("project", "all")
MAX_LIMIT = 1000

_DEFAULT_LIMIT = 10
_MODEL_SHARE = 0.7  # of the deadline; the rest is kept for answering with words alone


def search(context: Context, request: Request) -> Reply:
    settings, for_agent = context.config.search, request.flag("agent")
    limit = request.optional("limit", int)
    if limit is not None and not 1 <= limit <= MAX_LIMIT:
        raise Refused("bad_request", f"The limit cannot be {limit}.", f"Use 1 to {MAX_LIMIT}.")
    text, as_of = request.optional("query", str) or "", request.optional("as_of", str)
    similarity = context.meaning.similarity(request.timeout * _MODEL_SHARE)
    with context.readers.snapshot() as db:
        limit = limit or (settings.hits if for_agent else _DEFAULT_LIMIT)
        query = Query(
            text, projects_in_scope(db, request), limit, clock.parse_day(as_of, last=True) if as_of else None
        )
        found = find(db, query, similarity)
        caught_up = index.is_caught_up(db) and not _has_unread(context, db, thorough=not found.hits)
        roots = {id: str(projects.root_of(db, id)) for id in {hit.project_id for hit in found.hits}}
    reply = {
        "mode": found.mode,
        "caught_up": caught_up,
        "terms": [spelling for term in words.terms(text) for spelling in term.spellings],
        "hits": [vars(hit) | {"project": roots[hit.project_id]} for hit in found.hits],
    }
    if for_agent:
        advice = hits.how_to_recall(request.flag("has_recall"), request.choice("scope", SCOPES, "project"))
        reply["text"] = hits.answer(found.hits, caught_up, advice, settings.characters)
    return reply


def projects_in_scope(db: Database, request: Request) -> list[str]:
    if request.choice("scope", SCOPES, "project") == "all":
        return list(projects.roots(db))
    return projects.with_worktrees(db, projects.for_folder(db, request.path("project")))


def _has_unread(context: Context, db: Database, thorough: bool) -> bool:
    """With no daemon to ask, this takes a stat of every ledger, which only a miss is worth."""
    if context.running:
        return bool(context.running.backlog()[0])
    roots = discovery.roots(context.paths, context.config)
    return thorough and any(discovery.survey(roots, ledgers.stamps(db)).changed.values())

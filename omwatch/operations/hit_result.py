"""A hit, as every operation that lists any gives it."""

from __future__ import annotations

from omwatch.lookup.view import View
from omwatch.operations import results
from omwatch.search.hit import Hit
from omwatch.store import projects


def of(view: View, found: Hit) -> results.Hit:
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
        "session_id": found.session_id,
        "entry_id": found.entry_id,
        "agent": found.agent,
        "role": found.role,
        "time": found.time,
        "excerpt": found.excerpt,
        "excerpt_privacy": found.excerpt_privacy,
        "count": found.count,
        "later_than": found.later_than,
        "replaces": list(found.replaces),
        "rests_on_closed": list(found.rests_on_closed),
        "project": str(projects.root_of(view.db, found.project_id)) if found.project_id else None,
    }

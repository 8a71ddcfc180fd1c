"""Items as an audience gets them."""

from __future__ import annotations

from collections.abc import Iterable

from omwatch.agents import DEFAULT_AGENT
from omwatch.lookup import outdated, titles
from omwatch.lookup.disclosure import disclose
from omwatch.lookup.view import View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed, HitJson
from omwatch.model.item import Hit, Item
from omwatch.store import ledgers, sessions
from omwatch.store.ledgers import SessionKey


def disclosed(view: View, item: Item, rests_on_closed: Iterable[str] = ()) -> HitJson:
    hit, agent = Hit.of(item), item.agent
    if hit.session_id and hit.project_id and not agent:
        known = ledgers.of_session(view.db, SessionKey(hit.project_id, hit.session_id))
        agent = next((ledger.header.agent for ledger in known if ledger.header), DEFAULT_AGENT)
    excerpt_level = hit.excerpt_privacy or hit.privacy
    session = SessionKey(hit.project_id, hit.session_id) if hit.project_id and hit.session_id else None
    return {
        "id": hit.id,
        "kind": hit.kind,
        "text": disclose(view.audience, hit.text, hit.privacy, [hit.id]),
        "status": hit.status,
        "date": hit.date,
        "relevance": hit.relevance,
        "project_id": hit.project_id,
        "project": view.root_of(hit.project_id) if hit.project_id else None,
        "scope": hit.scope,
        "type": hit.type,
        "privacy": hit.privacy,
        "score": hit.score,
        "coverage": hit.coverage,
        "share": hit.share,
        "session_id": hit.session_id,
        "title": title_of(view, session) if session else None,
        "entry_id": hit.entry_id,
        "agent": agent,
        "role": hit.role,
        "time": hit.time,
        "excerpt": disclose(view.audience, hit.excerpt, excerpt_level, [hit.id]) if hit.excerpt else None,
        "excerpt_privacy": hit.excerpt_privacy,
        "count": hit.count,
        "later_than": hit.later_than,
        "replaces": list(hit.replaces),
        "rests_on_closed": list(rests_on_closed),
        "code_changed": bool(session and hit.entry_id and outdated.has_changed(view, session, hit.entry_id)),
    }


def title_of(view: View, session: SessionKey) -> Disclosed | None:
    """A public hit from another project brings nothing else of its session, and no hit brings a private title."""
    if session not in view.titles:
        stored = sessions.find(view.db, session) if session.project_id in view.project_ids else None
        title, level = titles.of(view, stored, view.hidden_messages) if stored else (None, Level.PROJECT)
        view.titles[session] = None if level.is_private else title
    return view.titles[session] or None

"""Related history: what comes with a prompt, on a strong match."""

from __future__ import annotations

from collections.abc import Callable, Collection

from omwatch.context.given_log import Addition
from omwatch.lookup import hits, search
from omwatch.lookup.search import Question
from omwatch.lookup.view import View
from omwatch.model.disclosed import HitJson
from omwatch.model.filter import Filter
from omwatch.model.message import SPOKEN
from omwatch.render import unasked
from omwatch.search import related
from omwatch.sources import injected
from omwatch.store.messages import Message
from omwatch.system.text import count

CHARACTERS = 2000
_LEAD = (
    f"From omwatch: earlier talk that may bear on this request, oldest first. {unasked.DATA} A later line may amend an "
    "earlier one, and the talk may have gone on: memory_search with an `id` shows what followed."
)
_CANDIDATES = 10


def for_prompt(
    view: View, prompt: str, in_view: Collection[Message], given_ids: Callable[[], Collection[str]]
) -> tuple[Addition, list[HitJson]] | None:
    """`given_ids` is what the session has been given already. The hits come with the best first."""
    asked = Question(
        injected.without_context(prompt), _CANDIDATES, Filter(roles=SPOKEN, has_memories=False), in_view
    )
    found = related.quotes(view.db, search.query_for(view, asked)) if asked.text.strip() else []
    if not found or found[0].id in (given := given_ids()):
        return None
    new = [hit for hit in found if hit.id not in given and view.audience.sees(hit.id, hit.privacy)]
    by_line = {unasked.hit_line(shown := hits.disclosed(view, hit)): (hit, shown) for hit in new}
    kept = unasked.fitting(by_line, CHARACTERS - len(unasked.framed([_LEAD])))
    if not kept:
        return None
    shown_hits = [by_line[line][1] for line in kept]
    text = unasked.framed(
        [_LEAD, *sorted(kept, key=lambda line: (by_line[line][0].said_at, by_line[line][0].order))]
    )
    session_ids = sorted({hit["session_id"] for hit in shown_hits if hit["session_id"]})
    notice = f"{count(len(kept), 'line')} of related history from {shown_hits[0]['date']}"
    return Addition("related", text, notice, [hit["id"] for hit in shown_hits], session_ids), shown_hits

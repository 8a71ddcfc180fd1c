"""Tell a query with a subject from one that has none."""

from __future__ import annotations

from collections.abc import Iterable

from omwatch.search import tokenize
from omwatch.search.english import FRAMING, RECENCY, RECENT_WORK, ROUTINE
from omwatch.search.tokenize import Term

_FRAMING, _ROUTINE, _RECENCY, _RECENT_WORK = (
    frozenset(tokenize.indexable(words).split()) for words in (FRAMING, ROUTINE, RECENCY, RECENT_WORK)
)


def subject_of(terms: Iterable[Term]) -> list[Term]:
    return [term for term in terms if _ROUTINE.isdisjoint(term.tokens) and not term.spellings[0].isdigit()]


def is_framing(term: Term) -> bool:
    return not term.is_name and term.tokens[0] in _FRAMING


def asks_for_recent_work(query: str) -> bool:
    """As in "what were we working on last?"."""
    tokens = {term.tokens[0] for term in tokenize.terms(query)}
    is_about_time = not _RECENCY.isdisjoint(tokens) or "working on" in query.lower()
    return len(query.split()) > 1 and is_about_time and tokens <= _RECENT_WORK

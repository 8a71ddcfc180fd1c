"""How sure a search is that one session, or one note, is about the query's subject.

A long prompt shares some words with any history, so its coverage says little. What counts is how much rare wording
one passage shares with it, for the prompt's length, and how far that passage's session leads the others.
"""

from __future__ import annotations

import heapq
import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from omwatch.model.status import MemoryStatus
from omwatch.search import everyday
from omwatch.search.candidate import Candidate
from omwatch.search.retrieve import Retrieval, idf
from omwatch.search.tokenize import Term
from omwatch.store.passages import SESSION_SHIFT

# A logistic fit on real sessions, and on random parts of them down to one exchange. See docs/internals/accuracy.md.
_BASE = -7.2
_EVIDENCE = 3.5  # times the log of the summed rarity of the terms in the best passage
_LENGTH = -2.0  # times the log of the number of terms
_PHRASES = 0.7
_LEAD = 0.5  # over the fifth-best session
_UNKNOWN_NAMES = -3.0  # times their share of the query. They suggest another project.
_SMALL_HISTORY = 2.0  # divided by the root of its size, since there is little to match by chance

_SMALLEST_CORPUS = 300
_RIVAL = 5
_NEXT_BEST, _WHOLE_SESSION = 0.4, 3.0


class Leader(NamedTuple):
    log_odds: float
    """That its subject is the query's."""
    candidates: list[Candidate]
    """The matches in the leading session, the best first."""


class _Evidence(NamedTuple):
    total: float
    terms: float
    phrases: float
    candidate: Candidate


def leader(retrievals: Sequence[Retrieval], terms: Sequence[Term]) -> Leader | None:
    size = sum(retrieval.size.in_prose for retrieval in retrievals)
    counts = [sum(retrieval.frequencies[at].in_prose for retrieval in retrievals) for at in range(len(terms))]
    weights = [idf(count, max(size, _SMALLEST_CORPUS)) for count in counts]
    sessions = [session for retrieval in retrievals for session in _sessions(retrieval, weights)]
    if not (best := heapq.nlargest(_RIVAL, sessions, key=itemgetter(0))):
        return None
    (score, matches), rival = best[0], best[-1][0] if len(best) == _RIVAL else 0
    unknown = sum(
        weight
        for term, count, weight in zip(terms, counts, weights, strict=True)
        if not (count or everyday.has(term.spellings[0]))
    )
    features = (
        math.log(matches[0].terms),
        math.log(len(terms)),
        math.log1p(matches[0].phrases),
        (score - rival) / math.hypot(*weights),
        unknown / sum(weights),
        1 / math.sqrt(max(1, size)),
    )
    factors = (_EVIDENCE, _LENGTH, _PHRASES, _LEAD, _UNKNOWN_NAMES, _SMALL_HISTORY)
    return Leader(_BASE + sum(map(operator.mul, factors, features)), [match.candidate for match in matches])


def _sessions(retrieval: Retrieval, weights: Sequence[float]) -> Iterator[tuple[float, list[_Evidence]]]:
    """The score of each shortlisted session, with its matches."""
    by_session, terms_held = defaultdict(list), retrieval.terms_held(0)
    for number, candidate in retrieval.shortlist.items():
        held = sum(map(weights.__getitem__, terms_held[number]))
        if (
            held
            and candidate.is_prose
            and not candidate.is_echo
            and candidate.item.status == MemoryStatus.ACTIVE
        ):
            phrases = sum(min(weights[at : at + 2]) for at in retrieval.matches[number].pairs)
            by_session[number >> SESSION_SHIFT].append(_Evidence(held + phrases, held, phrases, candidate))
    for session, matches in by_session.items():
        matches.sort(key=itemgetter(0), reverse=True)
        next_best = sum(match.total for match in matches[1:4]) / 3
        whole = retrieval.session_scores.get(session, 0) * sum(weights)
        yield matches[0].total + _NEXT_BEST * next_best + _WHOLE_SESSION * whole, matches

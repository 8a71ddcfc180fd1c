"""The second round of a search: one function scores notes, memories and passages, from one table of weights."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from omwatch.model.item import Item
from omwatch.model.message import Role
from omwatch.search.candidate import Candidate, Match
from omwatch.search.query import Query
from omwatch.search.retrieve import TOOL_FACTOR, Retrieval, idf
from omwatch.search.semantic.protocol import Closeness
from omwatch.search.tokenize import Style
from omwatch.store.passages import SESSION_SHIFT

# What each sign adds to a score, at its strongest. They were fitted on half of LoCoMo and on real coding sessions.
_BM25 = 2.0
_PHRASES = 0.45  # terms that stand in the query's own order
_CONTEXT = 0.72  # terms within three items on either side, since a question often spans two
_NEIGHBOUR = 0.18
_QUESTION_BEFORE = 0.72  # a reply need not repeat the words of its question
_IS_QUESTION = -0.18
_SESSION, _SESSION_FOR_A_PROMPT = 0.8, 5.5  # its session's BM25 as one document

# A session about the subject has several good matches, and one that mentions it has one.
_SESSION_NEXT_BEST = 0.4
_LENGTH = 0.072  # for each time that the length grows by a factor of e
_MEANING, _MEANING_BEFORE = 3.6, 0.8
_NOTE_FACTOR = 1.8  # a note has no neighbours, session or evidence to add to its score
_MEMORY_FACTOR = 0.85  # the passages that it cites add to its score afterwards
_FRAMING_FACTOR = 0.4  # "use" alone does not answer "which payment provider do we use"
_EVIDENCE_COUNT = 0.75  # a term in a memory's evidence or date, against one in its own text

# BM25's constants. Items differ less in length than documents do.
_SATURATION, _LENGTH_EFFECT = 1.2, 0.4
_AROUND = 3
_SMALLEST_CORPUS = 50  # among a handful of items, every word that one holds would look common


_CHANCE = 0.05
_UNRELATED = Closeness(0, 0)


class _Overlap(NamedTuple):
    """How much of the query an item holds. All but `terms` are weighted by the terms' shares."""

    terms: int
    has_subject: bool
    """Whether it or an item beside it has more than the words that frame a question."""
    bm25: float
    coverage: float
    nearby: float
    """The coverage together with the item on either side."""
    context: float
    """The coverage together with a few items on either side."""


def term_shares(retrievals: Sequence[Retrieval], terms: int) -> list[float]:
    """Each term's share of the query, by its rarity.

    Most passages are tool output, in which the everyday words of a question are rare. So rarity is judged among
    all items and among prose, and the two are averaged.
    """

    def rarity(position: int, among: int) -> float:
        size = max(_SMALLEST_CORPUS, sum(retrieval.size[among] for retrieval in retrievals))
        return idf(sum(retrieval.frequencies[position][among] for retrieval in retrievals), size)

    return _as_shares([rarity(position, 0) + rarity(position, 1) for position in range(terms)])


def score_shortlist(retrieval: Retrieval, nearest: Mapping[int, Closeness]) -> list[Candidate]:
    """The candidates that match at all, each with its `match`. `nearest` is what the sentence model found."""
    retrieval.add(nearest)
    shortlist = retrieval.shortlist
    mean_length = sum(len(candidate.tokens) for candidate in shortlist.values()) / max(1, len(shortlist)) or 1
    in_session, by_session, matches = retrieval.session_scores, defaultdict(list), {}
    held = retrieval.terms_held(_AROUND)
    for number in shortlist:
        match = score(retrieval, number, held, mean_length, in_session.get(number >> SESSION_SHIFT, 0))
        if match and (match.score or number in nearest):
            matches[number] = match
            by_session[number >> SESSION_SHIFT].append(match.score)
    next_best = {session: sum(heapq.nlargest(4, scores)[1:]) / 3 for session, scores in by_session.items()}
    closest = max((nearest[number].contrast for number in matches if number in nearest), default=0)
    for number, match in matches.items():
        total, is_answer = (
            match.score + _SESSION_NEXT_BEST * next_best[number >> SESSION_SHIFT],
            match.is_answer,
        )
        if nearest:
            # An item that has no vector, such as tool output, is taken to be as close as its words are.
            near = nearest.get(number) or Closeness(0, closest * match.coverage * TOOL_FACTOR)
            before = max(0, nearest.get(number - 1, _UNRELATED).contrast)
            total += max(_MEANING * near.contrast + _MEANING_BEFORE * before, -0.4)
            is_answer = is_answer or _is_close(
                retrieval, shortlist[number].item, near.cosine, match.terms > 0
            )
        shortlist[number].match = Match(total, match.coverage, match.terms, is_answer)
    return [shortlist[number] for number in matches]


def score(
    retrieval: Retrieval, number: int, held: Mapping[int, list[int]], mean_length: float, in_session: float
) -> Match | None:
    """How well one item's words match. None if it lacks a term that is required."""
    query, candidate, previous = (
        retrieval.segment.query,
        retrieval.shortlist[number],
        retrieval.shortlist.get(number - 1),
    )
    item = candidate.item
    if (overlap := _overlap(retrieval, number, held, len(candidate.tokens) / mean_length)) is None:
        return None
    before, after = retrieval.coverage.get(number - 1, 0), retrieval.coverage.get(number + 1, 0)
    follows_question = previous is not None and _is_question(previous.item)
    is_reply = previous and follows_question and previous.item.role != item.role and candidate.is_prose
    if not (overlap.terms or (before and is_reply)):
        return Match()
    matches, shares = retrieval.matches[number], retrieval.shares
    phrases = sum(shares[position] + shares[position + 1] for position in matches.pairs) / 2
    total = (
        _BM25 * overlap.bm25
        + _PHRASES * phrases
        + _CONTEXT * overlap.context
        + _NEIGHBOUR * (before + after)
        + _QUESTION_BEFORE * before * follows_question
        + _IS_QUESTION * _is_question(item)
        + (_SESSION + _SESSION_FOR_A_PROMPT * query.breadth) * in_session
        + _LENGTH * math.log1p(len(candidate.tokens))
    )
    if not (overlap.has_subject or len(query.framing) == len(query.terms)):
        total *= _FRAMING_FACTOR
    if item.kind != "passage":
        total *= _NOTE_FACTOR if item.kind == "note" else _MEMORY_FACTOR
    elif not (candidate.is_prose or (query.style is Style.ERROR and item.role == Role.ERROR)):
        total *= TOOL_FACTOR
    return Match(
        total, overlap.coverage, overlap.terms, _is_answer(query, item, overlap, matches.longest_phrase)
    )


def _overlap(
    retrieval: Retrieval, number: int, held: Mapping[int, list[int]], relative_length: float
) -> _Overlap | None:
    query, matches, share_of = (
        retrieval.segment.query,
        retrieval.matches[number],
        retrieval.shares.__getitem__,
    )
    counts: dict[int, float] = dict(matches.counts)
    for position in matches.in_context:
        counts[position] = counts.get(position, 0) + _EVIDENCE_COUNT
    if not counts.keys() >= query.required:
        return None
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)
    nearby = {*counts, *held[number - 1], *held[number + 1]}
    context = nearby.union(*map(held.__getitem__, range(number - _AROUND, number + _AROUND + 1)))
    return _Overlap(
        terms=len(counts),
        has_subject=not query.framing >= nearby,
        bm25=math.fsum(
            share_of(at) * count * (_SATURATION + 1) / (count + damping) for at, count in counts.items()
        ),
        coverage=math.fsum(map(share_of, counts)),
        nearby=math.fsum(map(share_of, nearby)),
        context=math.fsum(map(share_of, context)),
    )


def _is_answer(query: Query, item: Item, overlap: _Overlap, longest_phrase: int) -> bool:
    """A sentence has spare words, so part of it is enough. An identifier or an error message has none."""
    coverage, held, asked = overlap.coverage, overlap.terms, len(query.terms)
    if item.kind != "passage":
        has_half = held >= 2 and 2 * held >= asked and coverage >= 0.35
        has_enough = not query.style.is_literal and (has_half or (held >= 3 and coverage >= 0.1))
        return coverage >= 0.5 or (2 * held > asked and coverage >= 0.25) or has_enough
    # Some passage of a long history has a few words of any query, so more is asked of those.
    if query.style is Style.ERROR:
        return coverage >= 0.7 or longest_phrase >= 4 or (longest_phrase == 3 and coverage >= 0.4)
    if query.style is Style.SENTENCE:
        return overlap.nearby >= 0.5 or (held >= 2 and overlap.nearby >= 0.2)
    return overlap.nearby >= 0.5 or longest_phrase >= 4


def _is_close(retrieval: Retrieval, item: Item, cosine: float, shares_a_word: bool) -> bool:
    """A shared word raises the cosine by itself, and the more passages there are, the closer one is by chance."""
    among = retrieval.size.in_prose if item.kind == "passage" else 0
    by_chance = _CHANCE * math.log10(max(1, among / _SMALLEST_CORPUS))
    return cosine - by_chance >= (0.48 if shares_a_word or retrieval.segment.query.style.is_literal else 0.35)


def _is_question(item: Item) -> bool:
    return item.text.rstrip().endswith("?")


def _as_shares(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]

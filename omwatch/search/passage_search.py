"""Finding the passages that match a query, in two rounds.

The index says which passages hold the terms, and that picks a few hundred. Their text is then read, to see how
often and how closely together they hold them.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from omwatch.model.message import Role
from omwatch.search import locate, postings, ranking, tokenize
from omwatch.search.locate import LocatedPassage
from omwatch.search.passage_terms import PassageTerms
from omwatch.search.query import Closeness, Query
from omwatch.search.ranking import MatchScore
from omwatch.search.tokenize import Style
from omwatch.store import passages, sessions
from omwatch.store.database import Database
from omwatch.store.passages import SESSION_SHIFT, TOOL_STRAND
from omwatch.system import clock

_SHORTLIST = 120
_WITH_NEIGHBOURS = 30
_MAX_BATCHES = 20
_AROUND = 3
_PHRASE_GAP = 2
_PROMISE_BEFORE, _PROMISE_AFTER = 0.3, 0.2  # of what its neighbours hold, in the first round

# BM25's constants. Passages differ less in length than documents do.
_SATURATION, _LENGTH_EFFECT = 1.2, 0.4

# What each sign adds to a score, at its strongest.
_BM25 = 1.1
_PHRASES = 0.25
_CONTEXT = 0.4
_NEIGHBOUR = 0.1
_QUESTION_BEFORE = 0.4
_SESSION_COVERAGE = 0.2
_SESSION_NEXT_BEST = 0.4
_SUBSTANCE = 0.04  # for each time that its length grows by a factor of e
_IS_QUESTION = -0.1
_TOOL_FACTOR = 0.7
_SCALE = 1.8  # to the scale of memories

_MEANING, _MEANING_BEFORE = 0.9, 0.2
_LEAST_OF_A_SENTENCE = 0.2


@dataclass(slots=True)
class _Held:
    """How much of the query a passage holds. All but `terms` are weighted by the terms' shares."""

    terms: int = 0
    bm25: float = 0.0
    coverage: float = 0.0
    nearby: float = 0.0
    """With the passage on either side."""
    context: float = 0.0
    """With a few on either side."""


class PassageSearch:
    def __init__(self, db: Database, query: Query) -> None:
        self._db, self._query = db, query
        self.projects = sessions.project_numbers(db, query.project_ids)
        self.terms = PassageTerms(db, query, self.projects)
        self._shares: Sequence[float] = ()
        self._coverage: dict[int, float] = {}
        self._shortlist: dict[int, LocatedPassage] = {}
        self._tokens: dict[int, list[str]] = {}
        self._positions = {term.tokens[0]: at for at, term in enumerate(query.terms)}
        self._sought = {token for term in query.terms for token in term.tokens}

    def shortlist(self, shares: Sequence[float]) -> list[int]:
        """The first round. `shares` weighs the terms."""
        homes = locate.homes(self._db, self._query.project_ids, self._query.filters)
        newest = locate.newest_homes(self._db, self._query.project_ids, self._query.filters)
        self.terms.find_common(homes, newest)
        self._shares, self._coverage = shares, postings.coverage(self.terms.holders, shares)
        wanted = max(_SHORTLIST, 3 * self._query.limit)
        ranked = self._best_candidates(
            homes, newest, wanted * _MAX_BATCHES if self._query.filters.narrows else wanted
        )
        while len(self._shortlist) < wanted and (batch := list(itertools.islice(ranked, wanted))):
            self._add(batch)
        best = list(self._shortlist)[:_WITH_NEIGHBOURS]
        self._add([number + step for number in best for step in (-1, 1)])
        return list(self._shortlist)

    @property
    def best_coverage(self) -> float:
        return max((self._coverage.get(number, 0) for number in self._shortlist), default=0)

    def _best_candidates(self, homes: set[int] | None, newest: set[int], limit: int) -> Iterator[int]:
        get, numbers = self._coverage.get, self._coverage.keys()
        required = [
            ids for term, ids in zip(self._query.terms, self.terms.holders, strict=True) if term.is_required
        ]
        promise = [
            (
                (get(number, 0) + _PROMISE_BEFORE * get(number - 1, 0) + _PROMISE_AFTER * get(number + 1, 0))
                * (_TOOL_FACTOR if number & TOOL_STRAND else 1),
                number >> SESSION_SHIFT in newest,
                number,
            )
            for number in (set.intersection(*required) if required else numbers)
            if homes is None or number >> SESSION_SHIFT in homes
        ]
        return (number for *_, number in heapq.nlargest(limit, promise))

    def _add(self, numbers: Sequence[int]) -> None:
        new = [each for each in dict.fromkeys(numbers) if each not in self._shortlist]
        located = locate.visible(self._db, self._query, passages.by_number(self._db, new))
        by_number = {each.passage.number: each for each in located}
        for number in filter(by_number.__contains__, new):
            self._shortlist[number] = by_number[number]
            self._tokens[number] = tokenize.indexable(by_number[number].passage.text).split()
            for at in self.terms.learn(number, self._tokens[number]):
                self._coverage[number] = self._coverage.get(number, 0) + self._shares[at]

    def scores(self, nearest: Mapping[int, Closeness]) -> list[tuple[MatchScore, LocatedPassage]]:
        """The second round, which takes in what the model found."""
        self._add(list(nearest))
        mean_length = sum(map(len, self._tokens.values())) / max(1, len(self._tokens)) or 1
        by_session = self.terms.session_coverage({number >> SESSION_SHIFT for number in self._shortlist})
        scores = {}
        for number, said in self._shortlist.items():
            why = self._score(said, mean_length, by_session[number >> SESSION_SHIFT])
            if why and (why.words or number in nearest):
                scores[number] = why
        scores = _with_session_bonus(scores)
        if nearest:
            scores = self._with_meaning(scores, nearest)
        return [(why, self._shortlist[number]) for number, why in scores.items()]

    def _with_meaning(
        self, scores: dict[int, MatchScore], nearest: Mapping[int, Closeness]
    ) -> dict[int, MatchScore]:
        """One that has no vector, such as tool output, is taken to be as close as its words are."""
        best = max((each.contrast for number, each in nearest.items() if number in scores), default=0)
        among, found = self.terms.size.in_prose, {}
        for number, why in scores.items():
            near = nearest.get(number) or Closeness(0, best * why.coverage * _TOOL_FACTOR)
            before = max(0, nearest.get(number - 1, Closeness(0, 0)).contrast)
            found[number] = replace(
                why,
                contrast=_MEANING * near.contrast + _MEANING_BEFORE * before,
                is_close=ranking.is_close(near.cosine, why.terms > 0, self._query.style, among),
            )
        return found

    def _score(self, said: LocatedPassage, mean_length: float, in_session: float) -> MatchScore | None:
        """None if it lacks a term that is required."""
        number, tokens = said.passage.number, self._tokens[said.passage.number]
        if (held := self._held_by(said, len(tokens) / mean_length)) is None:
            return None
        before, after = self._coverage.get(number - 1, 0), self._coverage.get(number + 1, 0)
        if not (held.terms or (before and self._is_reply(said))):
            return MatchScore()
        phrases, longest = self._phrases(tokens)
        score = (
            _BM25 * held.bm25
            + _PHRASES * phrases
            + _CONTEXT * held.context
            + _NEIGHBOUR * (before + after)
            + _QUESTION_BEFORE * before * _is_question(self._shortlist.get(number - 1))
        )
        score += _SESSION_COVERAGE * in_session + _IS_QUESTION * _is_question(said)
        score += _SUBSTANCE * math.log1p(len(tokens))
        is_sought_error = self._query.style is Style.ERROR and said.passage.role is Role.ERROR
        if number & TOOL_STRAND and not is_sought_error:
            score *= _TOOL_FACTOR
        return MatchScore(
            score * _SCALE, held.coverage, held.terms, _answers(self._query.style, held, longest)
        )

    def _held_by(self, said: LocatedPassage, relative_length: float) -> _Held | None:
        number = said.passage.number
        counts = Counter(filter(self._sought.__contains__, self._tokens[number]))
        dates = _date_tokens(clock.local(said.time)[:10])
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)
        around = range(number - _AROUND, number + _AROUND + 1)
        held = _Held()
        for term, share, holders in zip(self._query.terms, self._shares, self.terms.holders, strict=True):
            if count := max([counts.get(each, 0) for each in term.tokens]) or term.tokens[0] in dates:
                held.terms += 1
                held.bm25 += share * count * (_SATURATION + 1) / (count + damping)
                held.coverage += share
            elif term.is_required:
                return None
            if count or number - 1 in holders or number + 1 in holders:
                held.nearby += share
            if count or not holders.isdisjoint(around):
                held.context += share
        return held

    def _is_reply(self, said: LocatedPassage) -> bool:
        """To a question of the other side's."""
        asked = self._shortlist.get(said.passage.number - 1)
        if asked is None or said.passage.number & TOOL_STRAND:
            return False
        return asked.passage.role is not said.passage.role and _is_question(asked)

    def _phrases(self, tokens: list[str]) -> tuple[float, int]:
        """The share of the query that stands in the query's own order, and the most terms that do so in a row."""
        positions = self._positions
        found = [(at, positions[token]) for at, token in enumerate(tokens) if token in positions]
        pairs, longest, run = set(), 1, 1
        for (at, term), (next_at, next_term) in itertools.pairwise(found):
            run = run + 1 if next_term == term + 1 and next_at - at <= _PHRASE_GAP else 1
            if run > 1:
                pairs.add(term)
            longest = max(longest, run)
        return sum(self._shares[each] + self._shares[each + 1] for each in pairs) / 2, longest


@functools.lru_cache(maxsize=1024)
def _date_tokens(day: str) -> list[str]:
    return tokenize.indexable(tokenize.date_words(day)).split()


def _is_question(said: LocatedPassage | None) -> bool:
    return said is not None and said.passage.text.rstrip().endswith("?")


def _answers(style: Style, held: _Held, longest_phrase: int) -> bool:
    """Some passage of a long history has a few words of any query, so more is asked than of a memory."""
    match style:
        case Style.ERROR:
            return (
                held.coverage >= 0.7 or longest_phrase >= 4 or (longest_phrase == 3 and held.coverage >= 0.4)
            )
        case Style.CODE | Style.KEYWORDS:
            return held.nearby >= 0.5 or longest_phrase >= 4
    return held.nearby >= 0.5 or (held.terms >= 2 and held.nearby >= _LEAST_OF_A_SENTENCE)


def _with_session_bonus(scores: dict[int, MatchScore]) -> dict[int, MatchScore]:
    """A session that was about the thing has several good matches, and one that mentions it has one."""
    by_session = defaultdict(list)
    for number, why in scores.items():
        by_session[number >> SESSION_SHIFT].append(why.words)
    bonus = {
        home: _SESSION_NEXT_BEST * sum(heapq.nlargest(4, found)[1:]) / 3 for home, found in by_session.items()
    }
    return {
        number: replace(why, words=why.words + bonus[number >> SESSION_SHIFT])
        for number, why in scores.items()
    }

"""Finding the passages that match a query, in two rounds.

The index says which passages hold each term, and that picks a few hundred. Their text is then read, to see how
often and how closely together they hold them.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from omwatch import clock
from omwatch.archive import passages, sessions
from omwatch.archive.database import Database
from omwatch.archive.passages import SESSION_SHIFT, TOOL_STRAND
from omwatch.ledger.speech import Role
from omwatch.search import passage_index, places, ranking, words
from omwatch.search.places import Said
from omwatch.search.query import Closeness, Query
from omwatch.search.ranking import MatchScore
from omwatch.search.words import Style

_SHORTLIST = 120
_WITH_NEIGHBOURS = 30
_MAX_BATCHES = 20
_AROUND = 3
_PHRASE_GAP = 2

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


class PassageSearch:
    def __init__(self, db: Database, query: Query) -> None:
        self._db, self._query = db, query
        self.projects = sessions.project_numbers(db, query.project_ids)
        self.size = passages.count(db, self.projects)
        self._holders = [self._holding(term) for term in query.terms]
        self.frequencies = [len(each) for each in self._holders]
        self._shares: Sequence[float] = ()
        self._coverage: dict[int, float] = {}
        self._shortlist: dict[int, Said] = {}

    def _holding(self, term: words.Term) -> set[int]:
        spans = map(passages.span_of, self.projects)
        found = set().union(*(passage_index.holding(self._db, term, *span) for span in spans))
        return found.difference(self._query.without_passages) if self._query.without_passages else found

    def prose(self) -> tuple[int, list[int]]:
        """How many passages are prose, and how many of those hold each term."""
        counts = [sum(not number & TOOL_STRAND for number in each) for each in self._holders]
        return passages.count(self._db, self.projects, prose_only=True), counts

    def shortlist(self, shares: Sequence[float]) -> list[int]:
        """The first round. `shares` weighs the terms."""
        coverage: dict[int, float] = {}
        for share, holders in zip(shares, self._holders, strict=True):
            for number in holders:
                coverage[number] = coverage.get(number, 0) + share
        self._shares, self._coverage = shares, coverage
        wanted = max(_SHORTLIST, 3 * self._query.limit)
        ranked = self._by_promise(wanted * _MAX_BATCHES if self._query.filters.narrows else wanted)
        while len(self._shortlist) < wanted and (batch := list(itertools.islice(ranked, wanted))):
            self._add(batch)
        best = list(self._shortlist)[:_WITH_NEIGHBOURS]
        self._add([number + step for number in best for step in (-1, 1)])
        return list(self._shortlist)

    @property
    def best_coverage(self) -> float:
        return max((self._coverage.get(number, 0) for number in self._shortlist), default=0)

    def _by_promise(self, limit: int) -> Iterator[int]:
        get, homes = self._coverage.get, places.homes(self._db, self._query.project_ids, self._query.filters)
        required = [
            ids for term, ids in zip(self._query.terms, self._holders, strict=True) if term.is_required
        ]
        promise = [
            (
                (own + 0.3 * get(number - 1, 0) + 0.2 * get(number + 1, 0))
                * (_TOOL_FACTOR if number & TOOL_STRAND else 1),
                number,
            )
            for number, own in self._coverage.items()
            if homes is None or number >> SESSION_SHIFT in homes
        ]
        for ids in required:
            promise = [each for each in promise if each[1] in ids]
        return (number for _, number in heapq.nlargest(limit, promise))

    def _add(self, numbers: Sequence[int]) -> None:
        new = [each for each in numbers if each not in self._shortlist]
        located = places.visible(self._db, self._query, passages.by_number(self._db, new))
        by_number = {each.passage.number: each for each in located}
        self._shortlist |= {number: by_number[number] for number in new if number in by_number}

    def scores(self, nearest: Mapping[int, Closeness]) -> list[tuple[MatchScore, Said]]:
        """The second round, which takes in what the model found."""
        self._add(list(nearest))
        tokens = {
            number: words.indexable(each.passage.text).split() for number, each in self._shortlist.items()
        }
        mean_length = sum(map(len, tokens.values())) / max(1, len(tokens)) or 1
        by_session, scores = self._session_coverage(), {}
        for number, said in self._shortlist.items():
            why = self._score(said, tokens[number], mean_length, by_session[number >> SESSION_SHIFT])
            if why and (why.words or number in nearest):
                scores[number] = why
        scores = self._with_meaning(_with_company(scores), nearest) if nearest else _with_company(scores)
        return [(why, self._shortlist[number]) for number, why in scores.items()]

    def _with_meaning(
        self, scores: dict[int, MatchScore], nearest: Mapping[int, Closeness]
    ) -> dict[int, MatchScore]:
        """One that has no vector, such as tool output, is taken to be as close as its words are."""
        best = max((each.contrast for number, each in nearest.items() if number in scores), default=0)
        among, found = passages.count(self._db, self.projects, prose_only=True), {}
        for number, why in scores.items():
            near = nearest.get(number) or Closeness(0, best * why.coverage * _TOOL_FACTOR)
            before = max(0, nearest.get(number - 1, Closeness(0, 0)).contrast)
            found[number] = replace(
                why,
                contrast=_MEANING * near.contrast + _MEANING_BEFORE * before,
                is_close=ranking.is_close(near.cosine, why.terms > 0, self._query.style, among),
            )
        return found

    def _session_coverage(self) -> dict[int, float]:
        """The share of the query that each session holds anywhere, by how few sessions hold each term."""
        holding = [{number >> SESSION_SHIFT for number in each} for each in self._holders]
        size = len(set().union(*holding))
        shares = ranking.as_shares(
            [math.log(1 + (size - len(each) + 0.5) / (len(each) + 0.5)) for each in holding]
        )
        return {
            home: sum(share for share, each in zip(shares, holding, strict=True) if home in each)
            for home in {number >> SESSION_SHIFT for number in self._shortlist}
        }

    def _score(
        self, said: Said, tokens: list[str], mean_length: float, in_session: float
    ) -> MatchScore | None:
        number, terms, shares = said.passage.number, self._query.terms, self._shares
        counts, dates = Counter(tokens), words.indexable(words.date_words(clock.local(said.time))).split()
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(tokens) / mean_length)
        bm25 = coverage = nearby = context = 0.0
        held = 0
        for term, share, holders in zip(terms, shares, self._holders, strict=True):
            count = max(counts[each] for each in term.tokens) or term.tokens[0] in dates
            if term.is_required and not count:
                return None
            bm25 += share * count * (_SATURATION + 1) / (count + damping)
            coverage, held = coverage + share * bool(count), held + bool(count)
            nearby += share * bool(count or number - 1 in holders or number + 1 in holders)
            context += share * bool(
                count or not holders.isdisjoint(range(number - _AROUND, number + _AROUND + 1))
            )
        phrases, longest = self._phrases(tokens)
        before, after = self._coverage.get(number - 1, 0), self._coverage.get(number + 1, 0)
        score = _BM25 * bm25 + _PHRASES * phrases + _CONTEXT * context + _NEIGHBOUR * (before + after)
        asked = self._shortlist.get(number - 1)
        score += _QUESTION_BEFORE * before * _is_question(asked)
        is_reply = before and asked and asked.passage.role is not said.passage.role and _is_question(asked)
        if not (held or (is_reply and not number & TOOL_STRAND)):
            return MatchScore()
        score += _SESSION_COVERAGE * in_session + _IS_QUESTION * _is_question(said)
        score += _SUBSTANCE * math.log1p(len(tokens))
        if number & TOOL_STRAND and not (
            self._query.style is Style.ERROR and said.passage.role is Role.ERROR
        ):
            score *= _TOOL_FACTOR
        is_strong = _answers(self._query.style, coverage, nearby, held, longest)
        return MatchScore(score * _SCALE, coverage, held, is_strong)

    def _phrases(self, tokens: list[str]) -> tuple[float, int]:
        """The share of the query that stands in the query's own order, and the most terms that do so in a row."""
        places_in_query = {
            token: at for at, term in enumerate(self._query.terms) for token in term.tokens[:1]
        }
        found = [(at, places_in_query[token]) for at, token in enumerate(tokens) if token in places_in_query]
        pairs, longest, run = set(), 1, 1
        for (at, term), (next_at, next_term) in itertools.pairwise(found):
            run = run + 1 if next_term == term + 1 and next_at - at <= _PHRASE_GAP else 1
            if run > 1:
                pairs.add(term)
            longest = max(longest, run)
        return sum(self._shares[each] + self._shares[each + 1] for each in pairs) / 2, longest


def _is_question(said: Said | None) -> bool:
    return said is not None and said.passage.text.rstrip().endswith("?")


def _answers(style: Style, coverage: float, nearby: float, held: int, longest_phrase: int) -> bool:
    """Some passage of a long history has a few words of any query, so more is asked than of a memory."""
    match style:
        case Style.ERROR:
            return coverage >= 0.7 or longest_phrase >= 4 or (longest_phrase == 3 and coverage >= 0.4)
        case Style.CODE | Style.KEYWORDS:
            return nearby >= 0.5 or longest_phrase >= 4
    return nearby >= 0.5 or (held >= 2 and nearby >= _LEAST_OF_A_SENTENCE)


def _with_company(scores: dict[int, MatchScore]) -> dict[int, MatchScore]:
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

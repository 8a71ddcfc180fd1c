"""The first round of a search: ask one segment's index which items hold the terms, and load the most promising."""

from __future__ import annotations

import bisect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from omwatch.search import postings
from omwatch.search.candidate import Candidate
from omwatch.search.postings import Posting
from omwatch.search.segments import Segment
from omwatch.search.term_matches import TermMatcher, TermMatches
from omwatch.store.passages import PROJECT_SHIFT, SESSION_SHIFT, TOOL_STRAND, ItemCounts

_MAX_BATCHES = 20
_TIE_BREAK = 1e-9
_WEIGHT_BEFORE, _WEIGHT_AFTER = 0.3, 0.2  # of what an item's neighbours hold
_WEIGHT_SESSION = 0.1
# BM25's constants for sessions, which differ far more in length than documents do.
_SATURATION, _LENGTH_EFFECT = 3.0, 0.9
TOOL_FACTOR = 0.7


class Retrieval:
    def __init__(self, segment: Segment) -> None:
        self.segment, self._query = segment, segment.query
        self._in_projects = partial(segment.postings, set(segment.projects), PROJECT_SHIFT)
        self.size = segment.size
        self.frequencies: list[ItemCounts] = []
        """For each term, how many items hold it. It is an estimate for a term that is too common to be read whole."""
        self._rare: list[Posting] = []
        self._common: list[Posting] = []
        budget = segment.postings_budget
        for position, expression in enumerate(map(segment.expression, self._query.terms)):
            self.frequencies.append(segment.frequency(expression, postings.most_for_rare(self._rare, budget)))
            term = Posting(position, expression, self.frequencies[-1].anywhere)
            self._rare, self._common = postings.split([*self._rare, *self._common, term], budget)
        self.holders: list[set[int]] = [set() for _ in self._query.terms]
        """For each term, the items that are known to hold it."""
        for term in self._rare:
            if term.frequency:
                self.holders[term.position].update(self._in_projects(term.expression))

        self.shares: Sequence[float] = ()
        self.coverage: dict[int, float] = {}
        """For each item, the shares of the terms that it is known to hold."""
        self.session_scores: dict[int, float] = {}
        """The BM25 score of each session's prose, taken as one document. It is below 1."""
        self.shortlist: dict[int, Candidate] = {}
        self.matches: dict[int, TermMatches] = {}
        """For each item on the shortlist."""
        self._matcher = TermMatcher(self._query.terms)

    def make_shortlist(self, shares: Sequence[float]) -> None:
        """`shares` weighs the terms."""
        allowed, newest = self.segment.allowed_sessions(), self.segment.newest_sessions()
        self._find_common(allowed, newest)
        self.shares, self.coverage = shares, postings.coverage(self.holders, shares)
        self.session_scores = self._score_sessions()
        wanted = max(self.segment.shortlist_size, 3 * self._query.limit)
        ranked = self._most_promising(allowed, newest, wanted * _MAX_BATCHES)
        for start in range(0, len(ranked), wanted):
            self.add(ranked[start : start + wanted])
            if len(self.shortlist) >= wanted or not self._query.filter.rejects_some:
                self.add(self.segment.reserved(ranked[start + wanted :]))
                break
        self.add(self.segment.neighbours(list(self.shortlist)))

    def add(self, numbers: Iterable[int]) -> None:
        new = [number for number in dict.fromkeys(numbers) if number not in self.shortlist]
        loaded = self.segment.load(new) if new else {}
        for number in filter(loaded.__contains__, new):
            candidate = self.shortlist[number] = loaded[number]
            self.matches[number] = self._matcher.match(candidate.tokens, candidate.context)
            for position in self.matches[number].counts:  # common terms were not read whole
                if number not in self.holders[position]:
                    self.holders[position].add(number)
                    self.coverage[number] = self.coverage.get(number, 0) + self.shares[position]

    def terms_held(self, distance: int) -> defaultdict[int, list[int]]:
        """The positions of the terms that each item is known to hold, within this distance of the shortlist."""
        near = {number + step for number in self.shortlist for step in range(-distance, distance + 1)}
        held = defaultdict(list)
        for position, holders in enumerate(self.holders):
            for number in near & holders:
                held[number].append(position)
        return held

    def _most_promising(self, allowed: set[int] | None, newest: set[int], limit: int) -> list[int]:
        held, terms = self.coverage.get, zip(self._query.terms, self.holders, strict=True)
        required = [holders for term, holders in terms if term.is_required]
        numbers: Collection[int] = set.intersection(*required) if required else self.coverage.keys()
        if allowed is not None:
            numbers = [number for number in numbers if number >> SESSION_SHIFT in allowed]
        if (
            len(numbers) > limit
        ):  # the rest hold too little of the query for their neighbours to make up for it
            ordered = sorted(numbers, key=self.coverage.__getitem__, reverse=True)
            least = self.coverage[ordered[limit]]
            numbers = ordered[: bisect.bisect(ordered, -least, key=lambda number: -self.coverage[number])]
        bonus = {
            session: _WEIGHT_SESSION * self._query.breadth * score
            for session, score in self.session_scores.items()
        }
        bonus |= {session: bonus.get(session, 0) + _TIE_BREAK for session in newest}

        def promise(number: int) -> float:
            own = held(number, 0) + _WEIGHT_BEFORE * held(number - 1, 0) + _WEIGHT_AFTER * held(number + 1, 0)
            return (own * TOOL_FACTOR if number & TOOL_STRAND else own) + bonus.get(
                number >> SESSION_SHIFT, 0
            )

        return sorted(sorted(numbers, reverse=True), key=promise, reverse=True)[:limit]

    def _score_sessions(self) -> dict[int, float]:
        """A term counts once for each item that has it. Common terms are not known for every item, and do not count."""
        counts = {
            term.position: Counter(
                number >> SESSION_SHIFT for number in self.holders[term.position] if not number & TOOL_STRAND
            )
            for term in self._rare
        }
        lengths = self.segment.lengths(set().union(*counts.values()))
        mean, scores = sum(lengths.values()) / max(1, len(lengths)) or 1, defaultdict[int, float](float)
        dampings = {
            session: _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / mean)
            for session, length in lengths.items()
        }
        # Rarity among items and rarity among sessions count alike.
        weights = {
            position: math.sqrt(self.shares[position] * idf(len(by_session), len(lengths)))
            for position, by_session in counts.items()
        }
        scale = sum(self.shares[position] for position in counts) / (sum(weights.values()) or 1)
        for position, by_session in counts.items():
            for session, count in by_session.items():
                scores[session] += (
                    scale * weights[position] * count / (count + dampings.get(session, _SATURATION))
                )
        return scores

    def _find_common(self, allowed: set[int] | None, newest: set[int]) -> None:
        """Common terms are looked for in the allowed sessions, and most closely in the newest."""
        if not self._common:
            return
        read, share = self._in_projects, 1.0
        if allowed is not None:
            read = partial(self.segment.postings, allowed, SESSION_SHIFT)
            share = self.segment.count(allowed, SESSION_SHIFT).anywhere / max(1, self.size.anywhere)
        common = [term._replace(frequency=term.frequency * share) for term in self._common]
        budget = self.segment.postings_budget
        found = postings.intersect(read, self._rare, common, self.size.anywhere * share, budget)
        telling = self._common[: postings.COMBINED]
        for term in telling if newest else ():
            numbers = self.segment.postings(newest, SESSION_SHIFT, term.expression)
            for _, in_session in itertools.groupby(numbers, lambda number: number >> SESSION_SHIFT):
                found[term.position].update(list(in_session)[-(budget // len(newest) // len(telling) + 1) :])
        for position, numbers_found in found.items():
            self.holders[position] = numbers_found


def idf(holders: int, size: int) -> float:
    return math.log(1 + (max(size - holders, 0) + 0.5) / (holders + 0.5))

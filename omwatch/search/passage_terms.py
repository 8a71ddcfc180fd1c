"""What the index of the passages says of a query's terms: how rare each is, and where."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence

import orjson

from omwatch.search import postings, ranking
from omwatch.search.postings import Posting
from omwatch.search.query import Query
from omwatch.store import passages
from omwatch.store.database import Database, array, value
from omwatch.store.passages import PROJECT_SHIFT, SESSION_SHIFT, TOOL_STRAND, PassageCounts

_READ_WHOLE = 16_000
_FEW_RANGES = 6  # starting on a range costs as much as passing over thousands of postings


class _Region:
    """The passages of some projects or sessions, less those that the asker may not match."""

    def __init__(self, db: Database, groups: Collection[int], shift: int, without: Collection[int]) -> None:
        """A passage is in the group `number >> shift`."""
        self._db, self._where = db, ""
        self._values = {"groups": array(groups), "without": array(without)}
        firsts = sorted((each for each in groups if each - 1 not in groups), reverse=True)
        lasts = sorted((each for each in groups if each + 1 not in groups), reverse=True)
        if len(firsts) > _FEW_RANGES:
            firsts, lasts = firsts[-1:], lasts[:1]
            self._where += f" AND rowid >> {shift} IN (SELECT value FROM json_each(:groups))"
        if without:
            self._where += " AND +rowid NOT IN (SELECT value FROM json_each(:without))"
        self._ranges = [
            (first << shift, (last + 1 << shift) - 1) for first, last in zip(firsts, lasts, strict=True)
        ]

    def holding(self, expression: str, limit: int) -> list[int]:
        """The last `limit` that match."""
        # One row of JSON is several times as fast to fetch as a row for each.
        query = f"""SELECT json_group_array(rowid) FROM (
                        SELECT rowid FROM passage_index
                        WHERE passage_index MATCH :terms AND rowid BETWEEN :low AND :high {self._where}
                        ORDER BY rowid DESC LIMIT :limit)"""
        found: list[int] = []
        for low, high in self._ranges:
            values = {"terms": expression, "low": low, "high": high, "limit": limit - len(found)}
            found += orjson.loads(value(self._db, query, values | self._values))
        return found


class PassageTerms:
    def __init__(self, db: Database, query: Query, projects: Sequence[int]) -> None:
        self._db, self._query, self._projects = db, query, projects
        self._everywhere = _Region(db, set(projects), PROJECT_SHIFT, query.without_passages)
        self.size = passages.tally(db, projects, PROJECT_SHIFT)
        latest = [self._everywhere.holding(term.expression, _READ_WHOLE + 1) for term in query.terms]
        self.tallies = [self._tally(each) for each in latest]
        """Estimates, for a term that is too common to be read whole."""
        self._rare, self._common = postings.split(
            (Posting(at, term.expression, self.tallies[at].anywhere) for at, term in enumerate(query.terms)),
            _READ_WHOLE,
        )
        self.holders: list[set[int]] = [set() for _ in query.terms]
        """For each term, the passages that are known to hold it."""
        for each in self._rare:
            self.holders[each.position].update(latest[each.position])

    def find_common(self, homes: Collection[int] | None, newest: Collection[int]) -> None:
        """They are looked for in the sessions of `homes`, or else in all, and most closely in the `newest`."""
        if not self._common:
            return
        region, share = self._everywhere, 1.0
        if homes is not None:
            region = _Region(self._db, homes, SESSION_SHIFT, self._query.without_passages)
            share = passages.tally(self._db, homes, SESSION_SHIFT).anywhere / max(1, self.size.anywhere)
        common = [each._replace(frequency=each.frequency * share) for each in self._common]
        found = postings.meetings(region.holding, self._rare, common, self.size.anywhere * share)
        for home in newest:
            region = _Region(self._db, [home], SESSION_SHIFT, self._query.without_passages)
            for at, expression, _ in self._common:
                found[at].update(
                    region.holding(expression, _READ_WHOLE // len(newest) // len(self._common) + 1)
                )
        for at, numbers in found.items():
            self.holders[at] = numbers

    def learn(self, number: int, tokens: Collection[str]) -> list[int]:
        """From a passage's own text. Returns the positions of the terms that it was not known to hold."""
        new = [
            at
            for at, _, _ in self._common
            if number not in self.holders[at] and any(each in tokens for each in self._query.terms[at].tokens)
        ]
        for at in new:
            self.holders[at].add(number)
        return new

    def session_coverage(self, homes: Iterable[int]) -> dict[int, float]:
        """The share of the query that each holds anywhere, by how few sessions hold each term.

        A common term is taken to be in every session.
        """
        holding = [{number >> SESSION_SHIFT for number in each} for each in self.holders]
        every = set(homes).union(*holding)
        for each in self._common:
            holding[each.position] = every
        size = len(set().union(*holding))
        shares = ranking.as_shares(
            [math.log(1 + (size - len(each) + 0.5) / (len(each) + 0.5)) for each in holding]
        )
        return {
            home: sum(share for share, each in zip(shares, holding, strict=True) if home in each)
            for home in homes
        }

    def _tally(self, latest: list[int]) -> PassageCounts:
        """A term that was not read whole is taken to be as frequent in the rest as in the part that was."""
        scale = 1.0
        if len(latest) > _READ_WHOLE:
            lowest = min(latest) >> SESSION_SHIFT << SESSION_SHIFT
            part = passages.tally(self._db, self._projects, PROJECT_SHIFT, lowest)
            scale = self.size.anywhere / max(1, part.anywhere)
        in_tools = sum(map(TOOL_STRAND.__and__, latest)) // TOOL_STRAND
        return PassageCounts(round(len(latest) * scale), round((len(latest) - in_tools) * scale))

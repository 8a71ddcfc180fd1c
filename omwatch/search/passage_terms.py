"""What the index of the passages says of a query's terms: how rare each is, and where."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import orjson

from omwatch.archive.database import Database, array, value
from omwatch.archive.passages import PROJECT_SHIFT, SESSION_SHIFT, TOOL_STRAND
from omwatch.search import postings, ranking
from omwatch.search.postings import Posting
from omwatch.search.query import Query

_READ_WHOLE = 16_000
_FEW_RANGES = 6  # starting on a range costs as much as passing over thousands of postings


class Tally(NamedTuple):
    anywhere: int
    in_prose: int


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
        found: list[int] = []
        for span in self._ranges:
            (numbers,) = self._select("json_group_array(rowid)", expression, span, limit - len(found))
            found += orjson.loads(numbers)
        return found

    def tally(self, expression: str, limit: int) -> tuple[Tally, int]:
        """Of the last `limit` that match. Also the lowest number that it came to."""
        count = in_tools = lowest = 0
        for span in self._ranges:
            columns = f"count(*), total(rowid & {TOOL_STRAND}), min(rowid)"
            more, marks, least = self._select(columns, expression, span, limit - count)
            count, in_tools, lowest = count + more, in_tools + int(marks) // TOOL_STRAND, least or lowest
        return Tally(count, count - in_tools), lowest

    def _select(self, columns: str, expression: str, span: tuple[int, int], limit: int) -> Any:
        [row] = self._db.execute(
            f"""SELECT {columns} FROM (
                    SELECT rowid FROM passage_index
                    WHERE passage_index MATCH :terms AND rowid BETWEEN :low AND :high {self._where}
                    ORDER BY rowid DESC LIMIT :limit)""",
            {"terms": expression, "low": span[0], "high": span[1], "limit": limit, **self._values},
        )
        return row


class PassageTerms:
    def __init__(self, db: Database, query: Query, projects: Sequence[int]) -> None:
        self._db, self._query, self._projects = db, query, projects
        self._everywhere = _Region(db, set(projects), PROJECT_SHIFT, query.without_passages)
        self.size = self._size_from(0)
        self.tallies = [self._tally(term.expression) for term in query.terms]
        """Estimates, for a term that is too common to be read whole."""
        self._rare, self._common = postings.split(
            (Posting(at, term.expression, self.tallies[at].anywhere) for at, term in enumerate(query.terms)),
            _READ_WHOLE,
        )
        self.holders: list[set[int]] = [set() for _ in query.terms]
        """For each term, the passages that are known to hold it."""

    def find_holders(self, homes: Collection[int] | None, newest: Collection[int]) -> None:
        """Common terms are looked for in the sessions of `homes`, or else in all, and most closely in the `newest`."""
        for each in self._rare:
            if each.frequency:
                self.holders[each.position].update(self._everywhere.holding(each.expression, _READ_WHOLE))
        if not self._common:
            return
        region, share = self._everywhere, 1.0
        if homes is not None:
            region = _Region(self._db, homes, SESSION_SHIFT, self._query.without_passages)
            share = self._size_of(homes) / max(1, self.size.anywhere)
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

    def _tally(self, expression: str) -> Tally:
        counted, lowest = self._everywhere.tally(expression, _READ_WHOLE + 1)
        if counted.anywhere <= _READ_WHOLE:
            return counted
        scale = self.size.anywhere / max(
            1, self._size_from(lowest >> SESSION_SHIFT << SESSION_SHIFT).anywhere
        )
        return Tally(round(counted.anywhere * scale), round(counted.in_prose * scale))

    def _size_from(self, lowest: int) -> Tally:
        [(anywhere, in_prose)] = self._db.execute(
            f"""SELECT total(size - erased), total(iif(first & {TOOL_STRAND}, 0, size - erased))
                FROM json_each(?) CROSS JOIN strands
                WHERE first >= max(?, value << {PROJECT_SHIFT}) AND first < value + 1 << {PROJECT_SHIFT}""",
            (array(self._projects), lowest),
        )
        return Tally(int(anywhere), int(in_prose))

    def _size_of(self, homes: Collection[int]) -> float:
        query = f"""SELECT total(size - erased) FROM json_each(?) CROSS JOIN strands
                    WHERE first >= value << {SESSION_SHIFT} AND first < value + 1 << {SESSION_SHIFT}"""
        return float(value(self._db, query, (array(homes),)))

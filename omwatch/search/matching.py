"""Asking FTS5 which documents hold a query's terms."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import orjson

from omwatch.search import documents, postings
from omwatch.search.postings import Posting
from omwatch.search.tokenize import Term
from omwatch.store.database import Database, array, value

NEIGHBOURS = 3
"""How many records on either side of a candidate count as its context."""

_DEPTH = 20
_WEIGHTY = 10
_READ_WHOLE = 5000
_SCORED = 1000
_WEIGHTS = "1.0, 0.75, 1.0"  # text, sources, dates


@dataclass(frozen=True)
class Corpus:
    """Some projects' documents in a table called `search`."""

    db: Database
    numbers: Sequence[int]
    size: int
    join: str = ""
    """SQL that keeps a document from being a candidate."""
    bindings: Mapping[str, str | None] = field(default_factory=dict)
    favoured: Callable[[], list[int]] = list
    """The rowids of the newest documents, and with a `join` of those that it is likely to let through."""
    without: Collection[int] = ()
    """Occurrences whose documents must have no effect, not even on the score of another."""
    has_erased: bool = False
    """Whether it may have documents whose occurrence is gone."""
    is_outdated: bool = False
    """Whether it may be of an earlier version, which stemmed words itself and so needs them as they were typed."""

    @property
    def where(self) -> str:
        """SQL for its documents that match `:terms`."""
        where = "search MATCH :terms AND search.rowid BETWEEN :low AND :high"
        if len(self.numbers) <= max(self.numbers) - min(self.numbers):
            where += (
                f" AND search.rowid >> {documents.PROJECT_SHIFT} IN ({', '.join(map(str, self.numbers))})"
            )
        if self.without:
            where += f" AND {documents.OCCURRENCE_SQL} NOT IN (SELECT value FROM json_each(:without))"
        if self.has_erased:
            where += (
                f" AND EXISTS (SELECT 1 FROM occurrences WHERE occurrence_id = {documents.OCCURRENCE_SQL})"
            )
        return where

    @functools.cached_property
    def values(self) -> dict[str, str | int | None]:
        low, high = documents.rowid(min(self.numbers)), documents.rowid(max(self.numbers) + 1) - 1
        return {"low": low, "high": high, "without": array(self.without), **self.bindings}

    def count(self, expression: str) -> int:
        query = f"SELECT count(*) FROM search WHERE {self.where}"
        return int(value(self.db, query, {"terms": expression, **self.values}))

    def holding(self, expression: str, limit: int) -> list[int]:
        """The rowids of the last that match."""
        query = f"""SELECT json_group_array(rowid)
                    FROM (SELECT rowid FROM search WHERE {self.where} ORDER BY rowid DESC LIMIT :limit)"""
        rowids: list[int] = orjson.loads(
            value(self.db, query, {"terms": expression, "limit": limit, **self.values})
        )
        return rowids

    def expression(self, term: Term) -> str:
        if not self.is_outdated:
            return term.expression
        return " OR ".join([term.expression, *(f'"{each}"' for each in term.spellings)])


@dataclass(frozen=True)
class Matches:
    """By occurrence id."""

    size: int
    bm25: dict[int, float]
    frequencies: list[int]
    """For each term, how many documents of the corpus hold it."""
    holders: list[set[int]]
    """For each term, which of the candidates and their neighbours hold it."""


def nothing(terms: Sequence[Term]) -> Matches:
    return Matches(0, {}, [0] * len(terms), [set() for _ in terms])


def match(
    corpus: Corpus, terms: Sequence[Term], limit: int, weighty: Callable[[list[int]], set[int]] | None = None
) -> Matches:
    """`weighty` picks the occurrences that a crowd of others must not keep from being candidates."""
    if not terms or not corpus.numbers:
        return nothing(terms)
    expressions = [corpus.expression(term) for term in terms]
    frequencies = [corpus.count(each) for each in expressions]
    among = _most_promising(corpus, expressions, frequencies, max(_SCORED, 2 * limit))
    rows = _by_bm25(corpus, " OR ".join(expressions), among, limit * (_DEPTH if weighty else 1))
    best = list(itertools.islice(rows, limit))
    if weighty and len(best) == limit and len(weighty([_id_of(rowid) for rowid, _ in best])) < _WEIGHTY:
        rest = list(rows)
        wanted = weighty([_id_of(rowid) for rowid, _ in rest])
        best += [row for row in rest if _id_of(row[0]) in wanted][:_WEIGHTY]
    bm25 = {
        _id_of(rowid): -score for rowid, score in reversed(best)
    }  # index version 1 can have several of each
    holders = [_holders_near(corpus, each, [rowid for rowid, _ in best]) for each in expressions]
    return Matches(corpus.size, bm25, frequencies, holders)


def _most_promising(
    corpus: Corpus, expressions: Sequence[str], frequencies: Sequence[int], limit: int
) -> list[int] | None:
    """The rowids that are worth scoring. None if so few match that all are."""
    rare, common = postings.split(map(Posting, itertools.count(), expressions, frequencies), _READ_WHOLE)
    if not common:
        return None
    holders = postings.meetings(corpus.holding, rare, common, corpus.size)
    holders |= {each.position: set(corpus.holding(each.expression, _READ_WHOLE)) for each in rare}
    weights = [math.log1p(corpus.size / (frequencies[at] + 1)) for at in holders]
    coverage = postings.coverage(holders.values(), weights)
    ranked = sorted(sorted(coverage, reverse=True), key=coverage.__getitem__, reverse=True)
    return [*(ranked if corpus.join else ranked[:limit]), *corpus.favoured()]


def _by_bm25(
    corpus: Corpus, expression: str, among: list[int] | None, limit: int
) -> Iterator[tuple[int, float]]:
    """Rowids and scores, the best first. The join is made as they are read, since it costs more than a score."""
    where, values = corpus.where, {**corpus.values, "terms": expression, "limit": limit}
    if among is not None:
        where += " AND +search.rowid IN (SELECT value FROM json_each(:among))"
        values |= {"among": array(among), "low": min(among, default=0), "high": max(among, default=0)}
    return corpus.db.execute(
        f"""SELECT search.rowid, score FROM (
                SELECT rowid, bm25(search, {_WEIGHTS}) AS score FROM search WHERE {where}
                ORDER BY score, rowid DESC LIMIT -1) AS search {corpus.join}
            LIMIT :limit""",
        values,
    )


def _holders_near(corpus: Corpus, expression: str, rowids: Sequence[int]) -> set[int]:
    """Those of these documents and their neighbours that match."""
    if not rowids:
        return set()
    reach = documents.rowid(0, NEIGHBOURS + 1) - 1
    near = {_id_of(each) + step for each in rowids for step in range(-NEIGHBOURS, NEIGHBOURS + 1)}
    query = f"""SELECT {documents.OCCURRENCE_SQL} FROM search
                WHERE {documents.OCCURRENCE_SQL} IN (SELECT value FROM json_each(:near)) AND {corpus.where}"""
    values: dict[str, str | int] = {"terms": expression, "near": array(near)}
    if len(corpus.numbers) == 1:  # a neighbour in another project lies far away
        values |= {"low": min(rowids) - reach, "high": max(rowids) + reach}
    return {id for (id,) in corpus.db.execute(query, {**corpus.values, **values})}


def _id_of(rowid: int) -> int:
    return rowid % documents.rowid(1) // documents.rowid(0, 1)

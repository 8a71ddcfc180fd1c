"""Asking FTS5 which documents hold a query's terms."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from omwatch.archive.database import Database, array
from omwatch.search import documents
from omwatch.search.words import Term

NEIGHBOURS = 3
"""How many records on either side of a candidate count as its context."""

_DEPTH = 20
_WEIGHTY = 10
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
    without: Collection[int] = ()
    """Occurrences whose documents must have no effect, not even on the score of another."""
    has_erased: bool = False
    """Whether it may have documents whose occurrence is gone."""
    is_outdated: bool = False
    """Whether it may be of an earlier version, which stemmed words itself and so needs them as they were typed."""

    @property
    def where(self) -> str:
        """SQL for its documents that match `:terms`."""
        low, high = documents.rowid(min(self.numbers)), documents.rowid(max(self.numbers) + 1) - 1
        where = f"search MATCH :terms AND search.rowid BETWEEN {low} AND {high}"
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

    @property
    def values(self) -> dict[str, str | None]:
        return {"without": array(self.without), **self.bindings}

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
    where = corpus.where
    shared = {"limit": limit * (_DEPTH if weighty else 1), **corpus.values}
    rows = corpus.db.execute(
        f"SELECT {documents.OCCURRENCE_SQL}, bm25(search, {_WEIGHTS}) FROM search {corpus.join} "
        f"WHERE {where} ORDER BY 2, search.rowid DESC LIMIT :limit",
        {"terms": " OR ".join(map(corpus.expression, terms)), **shared},
    )
    best, rest = list(itertools.islice(rows, limit)), list(rows)
    if weighty and rest and len(weighty([id for id, _ in best])) < _WEIGHTY:
        wanted = weighty([id for id, _ in rest])
        best += [row for row in rest if row[0] in wanted][:_WEIGHTY]
    bm25 = {id: -score for id, score in reversed(best)}  # index version 1 can have several of each
    near = array({id + step for id in bm25 for step in range(-NEIGHBOURS, NEIGHBOURS + 1)})
    frequencies, holders = [], []
    for term in terms:
        [(frequency, ids)] = corpus.db.execute(
            f"""SELECT count(*), group_concat({documents.OCCURRENCE_SQL})
                       FILTER (WHERE {documents.OCCURRENCE_SQL} IN (SELECT value FROM json_each(:near)))
                FROM search WHERE {where}""",
            {"terms": corpus.expression(term), "near": near, **shared},
        )
        frequencies.append(frequency)
        holders.append(set(map(int, ids.split(","))) if ids else set())
    return Matches(corpus.size, bm25, frequencies, holders)

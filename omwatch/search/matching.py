"""Asking FTS5 which documents hold a query's terms."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from omwatch.archive.database import Database, array
from omwatch.search import documents
from omwatch.search.words import Term

NEIGHBOURS = 3
"""How many records on either side of a candidate count as its context."""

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


def match(corpus: Corpus, terms: Sequence[Term], limit: int) -> Matches:
    if not terms or not corpus.numbers:
        return nothing(terms)
    low, high = documents.rowid(min(corpus.numbers)), documents.rowid(max(corpus.numbers) + 1) - 1
    where = f"search MATCH :terms AND search.rowid BETWEEN {low} AND {high}"
    if len(corpus.numbers) <= max(corpus.numbers) - min(corpus.numbers):
        where += f" AND search.rowid >> {documents.PROJECT_SHIFT} IN ({', '.join(map(str, corpus.numbers))})"
    if corpus.without:
        where += f" AND {documents.OCCURRENCE_SQL} NOT IN (SELECT value FROM json_each(:without))"
    if corpus.has_erased:
        where += f" AND EXISTS (SELECT 1 FROM occurrences WHERE occurrence_id = {documents.OCCURRENCE_SQL})"
    shared = {"limit": limit, "without": array(corpus.without), **corpus.bindings}
    rows = corpus.db.execute(
        f"SELECT {documents.OCCURRENCE_SQL}, bm25(search, {_WEIGHTS}) FROM search {corpus.join} "
        f"WHERE {where} ORDER BY 2, search.rowid DESC LIMIT :limit",
        {"terms": " OR ".join(map(corpus.expression, terms)), **shared},
    )
    bm25 = {id: -score for id, score in reversed(list(rows))}  # index version 1 can have several of each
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

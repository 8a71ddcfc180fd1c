"""Find a query's terms among an item's tokens. A term is named by its position in the query."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from omwatch.search.documents import CONTEXT_MARK
from omwatch.search.tokenize import Term

_PHRASE_GAP = 2


class TermMatches(NamedTuple):
    counts: dict[int, int]
    """How often the item's own text has each term that it holds."""
    in_context: list[int]
    """The terms in its evidence or its date."""
    pairs: set[int]
    """The terms that the query's next term follows here too."""
    longest_phrase: int


class TermMatcher:
    """The cost for an item follows its length and what it holds, however long the query is."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._positions: dict[str, list[int]] = {}
        for position, term in enumerate(terms):
            for token in term.tokens:
                self._positions.setdefault(token, []).append(position)
        self._in_phrases = {term.tokens[0]: position for position, term in enumerate(terms)}
        self._in_context: dict[str, list[int]] = {}

    def match(self, tokens: Sequence[str], context: str) -> TermMatches:
        positions, in_phrases = self._positions, self._in_phrases
        counts: dict[int, int] = {}
        found = [(place, token) for place, token in enumerate(tokens) if token in positions]
        for token, count in Counter(token for _, token in found).items():
            for position in positions[token]:
                counts[position] = max(count, counts.get(position, 0))
        pairs, longest, run, last_place, last_term = set(), 1, 1, 0, -2
        for place, token in found:
            if (term := in_phrases.get(token)) is not None:
                run = run + 1 if term == last_term + 1 and place - last_place <= _PHRASE_GAP else 1
                if run > 1:
                    pairs.add(last_term)
                    longest = max(longest, run)
                last_place, last_term = place, term
        return TermMatches(counts, self._terms_in(context), pairs, longest)

    def _terms_in(self, context: str) -> list[int]:
        """The passages of one day have the same context."""
        if context not in self._in_context:
            held = (token for token in self._positions if f" {CONTEXT_MARK}{token} " in context)
            self._in_context[context] = list(
                {position for token in held for position in self._positions[token]}
            )
        return self._in_context[context]

"""The part of a passage that a hit shows, with what came next where that is the answer."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from omwatch.model.message import OUTPUT, SPOKEN, Role
from omwatch.search import tokenize
from omwatch.search.locate import LocatedPassage
from omwatch.search.query import Query
from omwatch.search.tokenize import Style, Term
from omwatch.store import messages, passages
from omwatch.store.database import Database
from omwatch.store.passages import Passage

CHARACTERS = 520
THEN = "\n[then, "

_NEXT_CHARACTERS = 220
_LOOKAHEAD = 8
_CLAUSE = re.compile(r"[^\n]{1,160}?(?:[.!?:] |\n+|$)|[^\n]{1,160} |[^\n]{1,160}|\n+")
_NEXT = (Role.ASSISTANT, Role.COMMAND, Role.EDIT)


def of(
    db: Database,
    located: LocatedPassage,
    query: Query,
    shares: Sequence[float],
    also: Collection[Passage] = (),
) -> str:
    """`also` are other passages of its exchange to show after it."""
    shown = best_part(located.passage.text, query.terms, shares)
    later = [
        passage
        for passage in (*also, *_what_came_next(db, located, query))
        if passage.number not in query.excluded_passages
    ]
    return shown + "".join(
        f"{THEN}{passage.role}] {_start_of(passage.text)}" for passage in dict.fromkeys(later)
    )


def best_part(text: str, terms: Sequence[Term], shares: Sequence[float], room: int = CHARACTERS) -> str:
    """The run of whole clauses that holds the most of the query. Of equals the last, since answers follow matches."""
    if len(text := text.strip()) <= room:
        return text
    clauses = _CLAUSE.findall(text)
    tokens = [set(tokenize.indexable(clause).split()) for clause in clauses]
    held = [{at for at, term in enumerate(terms) if not token.isdisjoint(term.tokens)} for token in tokens]

    def worth(span: tuple[int, int]) -> tuple[float, float, int]:
        covered = sum(shares[at] for at in set().union(*held[slice(*span)]))
        return (
            round(covered, 6),
            sum(shares[at] for positions in held[slice(*span)] for at in positions),
            span[0] * bool(covered),
        )

    start, end = max(_spans(clauses, room), key=worth)
    return "…" * (start > 0) + "".join(clauses[start:end]).strip() + "…" * (end < len(clauses))


def _spans(clauses: Sequence[str], room: int) -> Iterator[tuple[int, int]]:
    """The longest runs that fit, up to the one that reaches the end."""
    end = length = 0
    for start, first in enumerate(clauses):
        while end < len(clauses) and length + len(clauses[end]) <= room:
            length, end = length + len(clauses[end]), end + 1
        yield start, end
        if end == len(clauses):
            return
        length -= len(first)


def _what_came_next(db: Database, located: LocatedPassage, query: Query) -> list[Passage]:
    """After an error, the next things that were run or said. After a prompt, the reply that it ended in."""
    role, roles = located.passage.role, [role for role in _NEXT if role in query.filter.roles]
    if role is Role.ERROR or (role in OUTPUT and query.style is Style.ERROR):
        later = passages.of_messages(db, messages.following(db, located.message, _LOOKAHEAD), roles)
        return [passage for _, passage in later if not passage.continues][:2]
    if role is Role.USER:
        later = passages.of_messages(
            db, messages.following(db, located.message, _LOOKAHEAD, from_the_end=True), SPOKEN
        )
        return [passage for _, passage in later if not passage.continues][:1]
    return []


def _start_of(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _NEXT_CHARACTERS else line[:_NEXT_CHARACTERS].rsplit(" ", 1)[0] + "…"

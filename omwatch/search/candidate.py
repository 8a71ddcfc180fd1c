"""An item that may become a hit, with what ranking needs to know of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from omwatch.model.entry import RELEVANCES
from omwatch.model.item import Item
from omwatch.model.message import PROSE, Role
from omwatch.search import echoes, tokenize
from omwatch.search.locate import LocatedPassage
from omwatch.search.tokenize import Term

BRIEF = 320
"""A text of up to this many characters is taken to be about one thing."""

LOW, HIGH = RELEVANCES.index("low"), RELEVANCES.index("high")


_STATUS_FACTOR = {"off-branch": 0.93, "dropped": 0.87}
_RELEVANCE_FACTOR = {"low": 0.88, "medium": 0.96, "critical": 1.06}


@dataclass(frozen=True)
class Match:
    """How well an item matches the query. `scoring.py` makes it."""

    score: float = 0.0
    """About 3.5 for an item that has the whole query and little else."""
    coverage: float = 0.0
    """The share of the query's terms that it holds, weighted by rarity."""
    terms: int = 0
    is_answer: bool = False
    """Whether it is more than a chance overlap with the query, in words or in meaning."""


@dataclass(eq=False)
class Candidate:
    item: Item
    tokens: Sequence[str] = ()
    """The tokens of the item's own text."""
    context: str = ""
    """The other tokens that may find it. See `documents.parts_of`."""
    located: LocatedPassage | None = None
    """The passage that it is, or that it is shown in place of."""
    match: Match = Match()
    is_echo: bool = False
    factor: float = 1.0
    """What is left of its score after the better hits that it resembles."""
    count: int = 1
    later_than: Candidate | None = None

    @property
    def own_score(self) -> float:
        score = self.match.score - abs(self.match.score) * (1 - _STATUS_FACTOR.get(self.item.status, 1))
        return score * _RELEVANCE_FACTOR.get(self.item.relevance or "", 1)

    @property
    def score(self) -> float:
        return self.own_score * self.factor

    @property
    def order(self) -> tuple[bool, float, str, str]:
        return not self.is_echo, self.score, self.item.order, self.item.id

    @property
    def moment(self) -> tuple[str, str]:
        """When it was said, for comparing with another statement."""
        return self.item.said_at, self.item.order

    @property
    def grade(self) -> int:
        """The rank of the item's relevance. An item with none counts as high."""
        return RELEVANCES.index(self.item.relevance) if self.item.relevance in RELEVANCES else HIGH

    @property
    def is_prose(self) -> bool:
        return self.item.kind != "passage" or self.item.role in PROSE

    @property
    def is_brief(self) -> bool:
        """Whether it is a fact or a remark, rather than a part of something long."""
        if self.item.kind != "passage":
            return True
        is_pasted = "```" in self.item.text or bool(self.located and self.located.passage.continues)
        return self.is_prose and len(self.item.text) <= BRIEF and not is_pasted

    @property
    def entries(self) -> set[tuple[str | None, str]]:
        """The entries that the item is known to come from, each with its session."""
        own = {(self.item.session_id, self.item.entry_id)} if self.item.entry_id else set()
        return own | {
            (message.session_id, message.entry_id)
            for message in (self.located.copies if self.located else ())
        }

    @property
    def is_authoritative(self) -> bool:
        """Whether it can overturn something: a note, a memory or the user's word, on a branch that was kept."""
        is_statement = self.item.kind != "passage" or self.item.role == Role.USER
        return is_statement and not self.is_echo and self.item.status != "off-branch"

    @property
    def tells_of_searching(self) -> bool:
        """A note is kept on purpose, and a long reply has more to say."""
        if self.item.kind == "passage":
            is_report = self.item.role == Role.ASSISTANT and self.is_brief
            return is_report and echoes.tells_of_searching(self.item.text)
        return self.item.kind != "note" and echoes.tells_of_searching(self.item.text)

    def answer_to(self, terms: Sequence[Term]) -> str:
        """The item's text, or if that is long, the sentence that holds the most of these terms."""
        if len(text := self.item.text) <= (BRIEF if self.item.kind == "passage" else 2 * BRIEF):
            return text
        return max(
            tokenize.sentences(text), key=lambda sentence: len(tokenize.held_by(sentence, terms)), default=""
        )

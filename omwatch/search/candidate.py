"""Something that may become a hit, with what ranking needs to know of it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from omwatch.model.entry import RELEVANCES
from omwatch.model.message import PROSE, Role
from omwatch.search import echoes, hit, things, tokenize
from omwatch.search.hit import Hit
from omwatch.search.locate import LocatedPassage
from omwatch.search.note_index import InMemoryDocument
from omwatch.search.query import Query
from omwatch.search.ranking import MatchScore
from omwatch.search.tokenize import Term
from omwatch.store.memories import Memory
from omwatch.system import clock

BRIEF = 320
"""A text of up to this many characters is taken to be about one thing."""

LOW, HIGH = RELEVANCES.index("low"), RELEVANCES.index("high")

_RELEVANCE_FACTOR = {"low": 0.88, "medium": 0.96, "critical": 1.06}


@dataclass(eq=False)
class Candidate:
    why: MatchScore
    hit: Hit
    when: str
    """When it was recorded, in the stored form."""
    said: LocatedPassage | None = None
    """The passage that it is, or that it is shown in place of."""
    timestamp: str | None = None
    """The time that an observation gives for itself."""
    labels: str = ""
    """Other words that a note answers to."""
    is_echo: bool = False
    factor: float = 1.0
    """What is left of its score after the better hits that it resembles."""
    count: int = 1
    later_than: Candidate | None = None

    @property
    def own_score(self) -> float:
        return self.why.score(self.hit.status) * _RELEVANCE_FACTOR.get(self.hit.relevance or "", 1)

    @property
    def score(self) -> float:
        return self.own_score * self.factor

    @property
    def order(self) -> tuple[bool, float, str, str]:
        return not self.is_echo, self.score, self.when, self.hit.id

    @functools.cached_property
    def moment(self) -> tuple[str, str]:
        """When it was said. An observation may be recorded long after that."""
        if self.timestamp and tokenize.date_words(self.timestamp):
            return self.timestamp[:16].replace("T", " "), self.when
        return clock.local(self.when) if self.when.endswith("Z") else self.when, self.when

    @property
    def grade(self) -> int:
        """Its place among the relevances. Whatever has none counts as high."""
        return RELEVANCES.index(self.hit.relevance) if self.hit.relevance in RELEVANCES else HIGH

    @property
    def is_prose(self) -> bool:
        return self.hit.kind != "passage" or self.hit.role in PROSE

    @property
    def is_brief(self) -> bool:
        """Whether it is a fact or a remark, rather than a part of something long."""
        if self.hit.kind != "passage":
            return True
        is_pasted = "```" in self.hit.text or bool(self.said and self.said.passage.continues)
        return self.is_prose and len(self.hit.text) <= BRIEF and not is_pasted

    @property
    def entries(self) -> set[tuple[str | None, str]]:
        """Those that it is known to come of, each with its session."""
        own = {(self.hit.session_id, self.hit.entry_id)} if self.hit.entry_id else set()
        return own | {(each.session_id, each.entry_id) for each in (self.said.copies if self.said else ())}

    @property
    def is_authoritative(self) -> bool:
        """Whether it can overturn something: a note, a memory or the user's word, on a branch that was kept."""
        is_statement = self.hit.kind != "passage" or self.hit.role == Role.USER
        return is_statement and not self.is_echo and self.hit.status != "off-branch"

    @property
    def tells_of_searching(self) -> bool:
        """A note is kept on purpose, and a long reply has more to say."""
        if self.hit.kind == "passage":
            is_report = self.hit.role == Role.ASSISTANT and self.is_brief
            return is_report and echoes.tells_of_searching(self.hit.text)
        return self.hit.kind != "note" and echoes.tells_of_searching(self.hit.text)

    def answer_to(self, terms: Sequence[Term]) -> str:
        """Its text, or of a long one the sentence that holds the most of these terms."""
        if len(text := self.hit.text) <= (BRIEF if self.hit.kind == "passage" else 2 * BRIEF):
            return text
        return max(things.sentences(text), key=lambda each: len(tokenize.held_by(each, terms)), default="")


def of_memory(query: Query, memory: Memory, why: MatchScore, said: LocatedPassage | None = None) -> Candidate:
    shown = hit.of_memory(memory, query.level_of(memory.id))
    return Candidate(why, shown, memory.recorded_at, said, memory.timestamp)


def of_passage(query: Query, said: LocatedPassage, why: MatchScore) -> Candidate:
    return Candidate(why, said.as_hit(query.level_of(said.passage.id)), said.time, said)


def of_loose(loose: InMemoryDocument, why: MatchScore) -> Candidate:
    return Candidate(why, loose.hit, hit.when(loose.hit), labels=loose.labels)

"""What a search asks for, and what it may find."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from omwatch.model.audience import OWNER, Audience, Disclosure, Level
from omwatch.model.filter import Filter
from omwatch.model.item import Item
from omwatch.search import hashes, intent, tokenize
from omwatch.search.in_memory import InMemoryIndex
from omwatch.search.tokenize import Term

_QUESTION_TERMS, _PROMPT_TERMS = 6, 20


@dataclass(frozen=True)
class Query:
    text: str
    project_ids: Sequence[str]
    limit: int
    filter: Filter = field(default_factory=Filter)
    in_memory: InMemoryIndex | None = None
    """The notes, and any other items that the archive's index cannot give this audience."""

    audience: Audience = OWNER
    levels: Mapping[str, Level] = field(default_factory=dict)
    """The levels that the user has given, by id."""
    message_levels: Mapping[int, Level] = field(default_factory=dict)
    """The levels that passages have from their exchange, by message key."""
    closed: Collection[str] = ()
    excluded_occurrences: Collection[int] = ()
    """Occurrences whose words must have no effect, not even on the score of another item."""
    excluded_passages: Collection[int] = frozenset()
    """Passages that must have no effect. They include those that the asker already has in its context."""

    full_hashes: Collection[str] = ()
    """The commit hashes in the archive that start with one in the text."""

    def level_of(self, id: str, message_key: int = -1) -> Level:
        return self.message_levels.get(message_key) or self.levels.get(id, Level.PROJECT)

    def allows(self, item: Item) -> bool:
        """Whether the item may be a hit, if only after the user has confirmed it."""
        disclosure = self.audience.disclosure(item.id, item.privacy)
        is_reachable = disclosure is Disclosure.SHOW or (
            disclosure is Disclosure.ASK and self.audience.can_confirm
        )
        return is_reachable and item.id not in self.closed

    @functools.cached_property
    def terms(self) -> list[Term]:
        return [hashes.widened(term, self.full_hashes) for term in tokenize.terms(self.text)]

    @functools.cached_property
    def required(self) -> set[int]:
        """The positions of the terms that an answer must hold."""
        return {position for position, term in enumerate(self.terms) if term.is_required}

    @functools.cached_property
    def framing(self) -> set[int]:
        """The positions of the terms that only frame a question."""
        return {position for position, term in enumerate(self.terms) if intent.is_framing(term)}

    @functools.cached_property
    def breadth(self) -> float:
        """From 0 for a question to 1 for a long prompt, which describes a subject that no one passage covers."""
        return min(1, max(0, len(self.terms) - _QUESTION_TERMS) / (_PROMPT_TERMS - _QUESTION_TERMS))

    @functools.cached_property
    def style(self) -> tokenize.Style:
        return tokenize.style_of(self.text)

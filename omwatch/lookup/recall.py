"""A recalled memory, gathered and worded within bounds."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from omwatch import clock
from omwatch.archive.database import Database
from omwatch.archive.occurrences import (
    Evidence,
    Occurrence,
    evidence_of,
    occurrences_of,
    status_of,
    supports_of,
)
from omwatch.ledger import pi
from omwatch.ledger.entry import Content
from omwatch.ledger.jsonl import BadLine
from omwatch.ledger.standing import Status
from omwatch.scrub import scrub
from omwatch.text import inert

MAX_OCCURRENCES = 20
MAX_CHARACTERS = 40_000

_WITHHELD = Content("User shell", "(not shown: the user kept this out of the model's context)")
_PRIVATE = Content("Entry", "(not shown: it is also evidence of a memory that the user marked private)")
_UNREADABLE = Content("Entry", "(not shown: the stored line cannot be parsed)")


@dataclass(frozen=True)
class Shown:
    occurrence_id: int
    session_id: str
    entry_id: str
    time: str
    origin: str
    text: str


@dataclass(frozen=True)
class Recollection:
    id: str
    status: Status
    total: int
    occurrences: list[Occurrence]
    supports: list[Occurrence]
    sources: list[Shown]

    def gaps(self) -> dict[str, list[str]]:
        def merged(lists: Iterable[list[str]]) -> list[str]:
            return list(dict.fromkeys(each for ids in lists for each in ids))

        return {
            "Missing source entries": merged(each.missing_sources for each in self.occurrences),
            "Cited entries that are not sources": merged(each.non_sources for each in self.occurrences),
            "Missing supporting observations": merged(each.missing_supports for each in self.occurrences),
        }


def gather(
    db: Database, project_ids: Sequence[str], memory_id: str, hidden: Collection[str] = ()
) -> Recollection:
    """`hidden` are memories that the asker may not see, as supports or through evidence that they share."""
    every = occurrences_of(db, project_ids, memory_id)
    newest = _scrubbed(every[:MAX_OCCURRENCES])
    private = {
        (each.session_id, source)
        for id in hidden
        for each in occurrences_of(db, project_ids, id)
        for source in each.sources
    }
    supports = [each for each in supports_of(db, newest) if each.memory_id not in hidden]
    sources = _render(evidence_of(db, newest), private)
    return Recollection(memory_id, status_of(every), len(every), newest, _scrubbed(supports), sources)


def _scrubbed(occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    return [
        replace(
            each,
            content=scrub(each.content, MAX_CHARACTERS),
            timestamp=each.timestamp and scrub(each.timestamp, 40),
        )
        for each in occurrences
    ]


def _render(evidence: Iterable[Evidence], private: Collection[tuple[str, str]]) -> list[Shown]:
    shown: dict[tuple[str, str], Shown] = {}
    room = MAX_CHARACTERS
    for each in evidence:
        try:
            content = (
                _PRIVATE
                if (each.session_id, each.entry_id) in private
                else pi.content_of(each.line) or _WITHHELD
            )
        except BadLine:
            content = _UNREADABLE
        text = scrub(content.text, room)
        if (each.entry_id, text) not in shown:  # a fork's copy may be serialised another way
            time = clock.local(each.timestamp)
            shown[each.entry_id, text] = Shown(
                each.occurrence_id, each.session_id, each.entry_id, time, inert(content.origin), text
            )
            if (room := room - len(text) - len(time)) <= 0:
                break
    return list(shown.values())

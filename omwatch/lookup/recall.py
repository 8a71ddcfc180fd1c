"""A memory or a note with its evidence, or a passage with its exchange, gathered within bounds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from omwatch.lookup.sessions import Exchange, exchange_of
from omwatch.lookup.view import AwaitingConsent, View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed
from omwatch.model.entry import Content
from omwatch.model.status import MemoryStatus
from omwatch.notes.note import Note
from omwatch.paths import shorten
from omwatch.sources import pi
from omwatch.sources.jsonl.parse import BadLine
from omwatch.store import messages
from omwatch.store.evidence import Evidence, EvidenceKey, evidence_of
from omwatch.store.ids import parse_prefix, resolve_prefix
from omwatch.store.ledgers import SessionKey
from omwatch.store.occurrences import Occurrence, occurrences_of, status_of, supports_of, supports_of_memory
from omwatch.system import clock
from omwatch.system.text import inert

MAX_OCCURRENCES = 20
MAX_CHARACTERS = 40_000

_WITHHELD = Content("User shell", "(not shown: the user kept this out of the model's context)")
_PRIVATE = Content("Entry", "(not shown: the user marked it, or a memory that cites it, as private)")
_UNREADABLE = Content("Entry", "(not shown: the stored line cannot be parsed)")


@dataclass(frozen=True)
class RecalledSource:
    occurrence_id: int
    session_id: str
    entry_id: str
    time: str
    origin: str
    text: Disclosed
    key: EvidenceKey


@dataclass(frozen=True)
class RecalledMemory:
    id: str
    status: MemoryStatus
    total: int
    occurrences: list[Occurrence]
    supports: list[Occurrence]
    sources: list[RecalledSource]

    def gaps(self) -> dict[str, list[str]]:
        def merged(lists: Iterable[list[str]]) -> list[str]:
            return list(dict.fromkeys(each for ids in lists for each in ids))

        return {
            "Missing source entries": merged(each.missing_sources for each in self.occurrences),
            "Cited entries that are not sources": merged(each.non_sources for each in self.occurrences),
            "Missing supporting observations": merged(each.missing_supports for each in self.occurrences),
        }


@dataclass(frozen=True)
class RecalledNote:
    note: Note
    evidence: str | None

    @property
    def id(self) -> str:
        return self.note.id


@dataclass(frozen=True)
class Withheld:
    id: str
    held: list[AwaitingConsent]


@dataclass(frozen=True)
class Succession:
    """What the notes say of it."""

    closed_on: str | None
    """For a memory or a passage."""
    replacement: Note | None
    replaces: list[str]
    rests_on_closed: list[str]


def succession_of(view: View, id: str) -> Succession:
    closings = view.closings(date.today())
    supports = supports_of_memory(view.db, view.homes_of(id), id)
    return Succession(
        closings.until(id) if id in closings.closed else None,
        view.shown(closings.replacement(id)),
        closings.replaced.get(id, []),
        [each for each in supports if each in closings.closed],
    )


def recall(view: View, typed: str) -> RecalledMemory | RecalledNote | Exchange | Withheld:
    """`typed` is an id, a prefix of one, or a Lean Context key."""
    prefix = parse_prefix(typed)
    id = resolve_prefix(prefix, view.ids_starting(prefix), shorten(view.project.root))
    if not view.sees(id):
        return Withheld(id, view.held([id]))
    if note := next((each for each in view.notes() if each.id == id), None):
        return RecalledNote(note, view.evidence_of(note))
    every = occurrences_of(view.db, view.homes_of(id), id)
    if not every and (exchange := exchange_of(view, id)):
        return exchange
    newest = _disclosed(view, every[:MAX_OCCURRENCES])
    supports = [each for each in supports_of(view.db, newest) if view.sees(each.memory_id)]
    sources = _render(view, id, evidence_of(view.db, (occurrence.id for occurrence in newest)))
    return RecalledMemory(id, status_of(every), len(every), newest, _disclosed(view, supports), sources)


def levels_of_sources(view: View, sources: Iterable[RecalledSource]) -> list[Level]:
    """Each line has the strictest level of its exchange, and of any memory that cites it."""
    behind = {
        level: view.entries_behind([id for id, given in view.levels.items() if given is level])
        for level in (Level.SECRET, Level.SENSITIVE)
    }

    def level_of(key: EvidenceKey) -> Level:
        of_exchange = [
            view.level_of_key(each.key) for each in messages.of_entries(view.db, key.session, [key.entry_id])
        ]
        return next(
            (
                level
                for level in behind
                if level in of_exchange or (key.entry_id, key.timestamp) in behind[level]
            ),
            Level.PROJECT,
        )

    return [level_of(each.key) for each in sources]


def is_in_conversation(view: View, session: SessionKey, entry_id: str) -> bool:
    return bool(messages.of_entries(view.db, session, [entry_id]))


def raw_lines(view: View, found: RecalledMemory | RecalledNote | Exchange) -> list[str] | None:
    """The exact lines, with nothing masked or cut. None for any audience but the owner at a terminal."""
    if not view.audience.sees_raw:
        return None
    if isinstance(found, RecalledNote):
        return view.raw_lines_of(found.note)
    if isinstance(found, Exchange):  # it was masked before it was stored
        return [each.text for each in found.lines]
    every = occurrences_of(view.db, view.homes_of(found.id), found.id)
    cited = evidence_of(view.db, (each.id for each in every))
    return [each.line.decode(errors="surrogateescape") for each in cited]


def _disclosed(view: View, occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    return [
        each._replace(
            content=view.disclose(each.memory_id, each.content, MAX_CHARACTERS),
            timestamp=each.timestamp and view.disclose(each.memory_id, each.timestamp, 40),
        )
        for each in occurrences
    ]


def _render(view: View, id: str, evidence: Iterable[Evidence]) -> list[RecalledSource]:
    shown: dict[tuple[str, str], RecalledSource] = {}
    room, private = MAX_CHARACTERS, view.entries_behind(view.hidden_ids)
    for each in evidence:
        try:
            content = (
                _PRIVATE
                if (each.key.entry_id, each.key.timestamp) in private
                else pi.content_of(each.line) or _WITHHELD
            )
        except BadLine:
            content = _UNREADABLE
        text = view.disclose(id, content.text, room)
        if (each.key.entry_id, text) not in shown:  # a fork's copy may be serialised another way
            time = clock.local(each.key.timestamp)
            shown[each.key.entry_id, text] = RecalledSource(
                each.occurrence_id,
                each.key.session.id,
                each.key.entry_id,
                time,
                inert(content.origin),
                text,
                each.key,
            )
            if (room := room - len(text) - len(time)) <= 0:
                break
    return list(shown.values())

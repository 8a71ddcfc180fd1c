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
from omwatch.store.occurrences import (
    Occurrence,
    keys_by_id,
    occurrences_of,
    resting_on,
    status_of,
    supports_of,
    supports_of_memory,
)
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
            return list(dict.fromkeys(id for ids in lists for id in ids))

        return {
            "Missing source entries": merged(occurrence.missing_sources for occurrence in self.occurrences),
            "Cited entries that are not sources": merged(
                occurrence.non_sources for occurrence in self.occurrences
            ),
            "Missing supporting observations": merged(
                occurrence.missing_supports for occurrence in self.occurrences
            ),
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
    supports = supports_of_memory(view.db, view.projects_holding(id), id)
    return Succession(
        closings.until(id) if id in closings.closed else None,
        view.shown(closings.replacement(id)),
        closings.replaced.get(id, []),
        [support for support in supports if support in closings.closed],
    )


def recall(view: View, typed: str) -> RecalledMemory | RecalledNote | Exchange | Withheld:
    """`typed` is an id, a prefix of one, or a Lean Context key."""
    prefix = parse_prefix(typed)
    id = resolve_prefix(prefix, view.ids_starting(prefix), shorten(view.project.root))
    if not view.sees(id):
        return Withheld(id, view.held([id]))
    if note := next((note for note in view.notes() if note.id == id), None):
        return RecalledNote(note, view.evidence_of(note))
    every = occurrences_of(view.db, view.projects_holding(id), id)
    if not every and (exchange := exchange_of(view, id)):
        return exchange
    newest = _disclosed(view, every[:MAX_OCCURRENCES])
    supports = [occurrence for occurrence in supports_of(view.db, newest) if view.sees(occurrence.memory_id)]
    sources = _render(view, id, evidence_of(view.db, (occurrence.id for occurrence in newest)))
    return RecalledMemory(id, status_of(every), len(every), newest, _disclosed(view, supports), sources)


def levels_of_sources(view: View, sources: Iterable[RecalledSource]) -> list[Level]:
    """The level of each source line: the strictest of its exchange and of the memories that cite it."""
    behind = {
        level: view.entries_behind([id for id, given in view.levels.items() if given is level])
        for level in (Level.SECRET, Level.SENSITIVE)
    }

    def level_of(key: EvidenceKey) -> Level:
        of_exchange = [
            view.level_of_key(message.key)
            for message in messages.of_entries(view.db, key.session, [key.entry_id])
        ]
        return next(
            (
                level
                for level in behind
                if level in of_exchange or (key.entry_id, key.timestamp) in behind[level]
            ),
            Level.PROJECT,
        )

    return [level_of(source.key) for source in sources]


def is_in_conversation(view: View, session: SessionKey, entry_id: str) -> bool:
    return bool(messages.of_entries(view.db, session, [entry_id]))


def is_off_branch(view: View, session: SessionKey, entry_id: str) -> bool:
    return any(message.is_off_branch for message in messages.of_entries(view.db, session, [entry_id]))


def reflections_resting_on(view: View, found: RecalledMemory) -> list[str]:
    sessions = {SessionKey(occurrence.project_id, occurrence.session_id) for occurrence in found.occurrences}
    ids = [id for session in sessions for id, _ in resting_on(view.db, session, [found.id])]
    return [key.memory_id for key in keys_by_id(view.db, ids)]


def raw_lines(view: View, found: RecalledMemory | RecalledNote | Exchange) -> list[str] | None:
    """The exact lines, with nothing masked or cut. None for any audience but the owner at a terminal."""
    if not view.audience.sees_raw:
        return None
    if isinstance(found, RecalledNote):
        return view.raw_lines_of(found.note)
    if isinstance(found, Exchange):  # it was masked before it was stored
        return [line.text for line in found.lines]
    every = occurrences_of(view.db, view.projects_holding(found.id), found.id)
    cited = evidence_of(view.db, (occurrence.id for occurrence in every))
    return [evidence.line.decode(errors="surrogateescape") for evidence in cited]


def _disclosed(view: View, occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    return [
        occurrence._replace(
            content=view.disclose(occurrence.memory_id, occurrence.content, MAX_CHARACTERS),
            timestamp=occurrence.timestamp and view.disclose(occurrence.memory_id, occurrence.timestamp, 40),
        )
        for occurrence in occurrences
    ]


def _render(view: View, id: str, evidence: Iterable[Evidence]) -> list[RecalledSource]:
    shown: dict[tuple[str, str], RecalledSource] = {}
    room, private = MAX_CHARACTERS, view.entries_behind(view.hidden_ids)
    for cited in evidence:
        try:
            content = (
                _PRIVATE
                if (cited.key.entry_id, cited.key.timestamp) in private
                else pi.content_of(cited.line) or _WITHHELD
            )
        except BadLine:
            content = _UNREADABLE
        text = view.disclose(id, content.text, room)
        if (cited.key.entry_id, text) not in shown:  # a fork's copy may be serialised another way
            time = clock.local(cited.key.timestamp)
            shown[cited.key.entry_id, text] = RecalledSource(
                cited.occurrence_id,
                cited.key.session.id,
                cited.key.entry_id,
                time,
                inert(content.origin),
                text,
                cited.key,
            )
            if (room := room - len(text) - len(time)) <= 0:
                break
    return list(shown.values())

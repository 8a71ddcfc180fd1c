"""A recalled memory, gathered and worded within bounds."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from omwatch import clock
from omwatch.archive import recall
from omwatch.archive.database import Database
from omwatch.archive.recall import Evidence, Occurrence
from omwatch.ledger import pi
from omwatch.ledger.entry import Content
from omwatch.ledger.jsonl import BadLine
from omwatch.ledger.standing import Status
from omwatch.scrub import scrub
from omwatch.text import inert

MAX_OCCURRENCES = 20
MAX_CHARACTERS = 40_000
MAX_LINES = 1500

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
    every = recall.occurrences_of(db, project_ids, memory_id)
    newest = _scrubbed(every[:MAX_OCCURRENCES])
    private = {
        (each.session_id, source)
        for id in hidden
        for each in recall.occurrences_of(db, project_ids, id)
        for source in each.sources
    }
    supports = [each for each in recall.supports_of(db, newest) if each.memory_id not in hidden]
    sources = _render(recall.evidence_of(db, newest), private)
    return Recollection(memory_id, recall.status_of(every), len(every), newest, _scrubbed(supports), sources)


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


def as_text(found: Recollection, remarks: Sequence[str] = ()) -> tuple[str, bool]:
    """The text, and whether anything was left out of it."""
    statements = dict.fromkeys(_statement(each) for each in found.occurrences)
    places = [
        f"Occurrence: session {each.session_id}, entry {each.entry_id}, "
        f"recorded {clock.local(each.recorded_at)}, {each.standing.status}"
        for each in found.occurrences
    ]
    if capped := found.total > len(found.occurrences):
        places.append(f"[Cut: these are the newest {len(found.occurrences)} of {found.total:,} occurrences.]")
    sections = ["\n".join([*statements, f"Status: {found.status}", *remarks, *places])]
    if found.supports:
        lines = [f"{_statement(each)} ({each.standing.status})" for each in found.supports]
        sections.append("\n".join(["Supporting observations:", *lines]))
    sections += [f"{label}: {', '.join(ids)}" for label, ids in found.gaps().items() if ids]
    sources = [
        f"[Session {each.session_id}, entry {each.entry_id}]\n[{each.origin} @ {each.time}]: {each.text}".rstrip()
        for each in found.sources
    ]
    sections.append("Sources:\n" + "\n\n".join(sources) if sources else "No evidence is archived for it.")
    whole = inert("\n\n".join(sections))
    text = _fit(whole, found.id)
    return text, capped or text != whole


def _statement(occurrence: Occurrence) -> str:
    relevance = f" [{occurrence.relevance}]" if occurrence.relevance else ""
    return f"{occurrence.kind.capitalize()} [{occurrence.memory_id}]{relevance}: {occurrence.content}"


def _fit(text: str, memory_id: str) -> str:
    if len(text) <= MAX_CHARACTERS and text.count("\n") < MAX_LINES:
        return text
    notice = (
        f"\n[Cut: truncated at {MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines. "
        f"The user can see all of it with `omwatch recall {memory_id} --raw`.]"
    )
    return "\n".join(text[: MAX_CHARACTERS - len(notice)].split("\n")[: MAX_LINES - 1]) + notice

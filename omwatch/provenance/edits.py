"""The archived calls that added some lines."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from omwatch.lookup.view import View
from omwatch.model.added_lines import unformatted
from omwatch.model.message import Role
from omwatch.repositories.history import Commit
from omwatch.search.locate import LocatedPassage, locate
from omwatch.store import added_lines, passages, sessions
from omwatch.system import clock

_CLOCK_SKEW = timedelta(minutes=2)
_RECENT = timedelta(days=21)


class MatchedBy(StrEnum):
    LINES = "lines"
    REFORMATTED = "reformatted_lines"
    MOVED = "moved_lines"
    NEARBY = "nearby_lines"
    HASH = "commit_hash"
    MESSAGE = "commit_message"
    FILE = "file"


class Edit(NamedTuple):
    call: LocatedPassage
    path: str
    held: frozenset[int]
    """The digests that it has, of those that were sought."""


class Origin(NamedTuple):
    call: LocatedPassage
    matched_by: MatchedBy
    lines: int = 0
    """How many of the lines that were asked about its session wrote."""


class Period(NamedTuple):
    """When an edit can have been made, to have gone into a commit."""

    recent: str
    """An edit from before this needs more evidence."""
    just_before: str
    authored: str
    end: str

    @classmethod
    def before(cls, commit: Commit | None) -> Period:
        if commit is None:
            return cls(clock.iso(datetime.now().astimezone() - _RECENT), *[clock.END_OF_TIME] * 3)
        authored, last = map(
            datetime.fromisoformat, (commit.authored, max(commit.authored, commit.committed))
        )
        return cls(
            *map(
                clock.iso,
                (authored - _RECENT, authored - _CLOCK_SKEW, authored + _CLOCK_SKEW, last + _CLOCK_SKEW),
            )
        )


def holding(view: View, paths: Collection[str], sought: Collection[int], probes: Iterable[int]) -> list[Edit]:
    """The oldest first. Edits of other files are found through the first few `probes`."""
    wanted, few = frozenset(sought), list(dict.fromkeys(filter(None, probes)))[: added_lines.PROBES]
    found = [
        (number, added.path, held)
        for number, added in added_lines.candidates(
            view.db, map(passages.span_of, _projects(view)), paths, few
        )
        if (held := wanted.intersection(added.digests))
    ]
    calls = located(view, {number for number, _, _ in found})
    edits = [Edit(calls[number], path, held) for number, path, held in found if number in calls]
    return sorted(edits, key=lambda edit: edit.call.time)


def of_files(view: View, paths: Collection[str]) -> list[LocatedPassage]:
    """All the calls that wrote one of these files, the oldest first."""
    numbers = passages.writing(view.db, _projects(view), paths)
    return sorted(located(view, numbers).values(), key=lambda call: call.time)


def kept_text(view: View, call: LocatedPassage) -> bytes:
    """What is stored of the lines that a call added, run together. Release 0.2 stored them without signs."""
    pieces = passages.of_messages(view.db, [call.message], [Role.EDIT])
    lines = "".join(passage.text for _, passage in pieces).split("\n")[1:]
    added = [line[1:] for line in lines if line.startswith("+")]
    return unformatted("".join(added if any(line.startswith(("+", "-")) for line in lines) else lines))


def located(view: View, numbers: Iterable[int]) -> dict[int, LocatedPassage]:
    return {call.passage.number: call for call in locate(view.db, passages.by_number(view.db, numbers))}


def _projects(view: View) -> list[int]:
    return sessions.project_numbers(view.db, view.repository)

"""A page of turns as the rows that a reader sees: each text that was spoken, and each run of tool calls."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from omwatch.model.disclosed import HitJson
from omwatch.model.message import OUTPUT, PROSE, Role
from omwatch.system import clock

if TYPE_CHECKING:
    from omwatch.operations.session_page import MarkerJson, SessionPageResult, TurnJson, TurnTextJson


class Text(NamedTuple):
    said: TurnTextJson
    is_sought: bool


@dataclass
class Row:
    turn: TurnJson
    """The row's first turn."""
    markers: list[MarkerJson]
    new_day: bool
    texts: list[Text] = field(default_factory=list)
    """One that was spoken, or any number of calls and outputs. None if it is withheld."""
    memories: list[HitJson] = field(default_factory=list)
    """The memories shown beside this row. Each is shown once, beside the first of its rows that has the fewest."""
    cited_by: list[str] = field(default_factory=list)
    is_sought: bool = False
    depth: float = 0.0
    """How far down its text the sought passage begins, from 0 to 1."""

    @property
    def is_tools(self) -> bool:
        return bool(self.texts) and self.texts[0].said["role"] not in PROSE

    @property
    def calls(self) -> list[TurnTextJson]:
        return [text.said for text in self.texts if text.said["role"] not in OUTPUT]

    @property
    def failures(self) -> int:
        return sum(text.said["role"] == Role.ERROR for text in self.texts)

    def goes_on_with(self, turn: TurnJson, said: TurnTextJson | None) -> bool:
        if (turn["off_branch"], turn["subagent"]) != (self.turn["off_branch"], self.turn["subagent"]):
            return False
        if said is None:
            return not self.texts
        return (
            self.is_tools and said["role"] not in PROSE and said["privacy"] == self.texts[0].said["privacy"]
        )


def rows_of(page: SessionPageResult, sought: str | None) -> tuple[list[Row], list[MarkerJson]]:
    """The page's rows, and what comes after the last. `sought` is the id of a passage or an entry.

    A turn that says nothing leaves its memories to the row before it, and its markers to the next.
    """
    rows: list[Row] = []
    markers: list[MarkerJson] = []
    for turn in page["turns"]:
        markers += turn["joints"]
        is_sought = turn["entry_id"] == page["around"]
        wanted = next(
            (text for text in turn["said"] if sought in text["ids"]), next(iter(turn["said"]), None)
        )
        own: list[Row] = []
        for said in [None] if turn["withheld"] else turn["said"]:
            if markers or not rows or not rows[-1].goes_on_with(turn, said):
                rows.append(Row(turn, markers, not rows or _day(turn) != _day(rows[-1].turn)))
                markers = []
            if said:
                rows[-1].texts.append(Text(said, is_sought and said is wanted))
                if sought in said["ids"]:
                    rows[-1].depth = said["ids"].index(sought) / len(said["ids"])
            own.append(rows[-1])
        for row in own or rows[-1:]:
            row.cited_by = list(dict.fromkeys([*row.cited_by, *turn["cited_by"]]))
            row.is_sought |= is_sought and (wanted is None or any(text.is_sought for text in row.texts))
    for memory in page["memories"] if rows else ():
        cited = [row for row in rows if memory["id"] in row.cited_by] or rows[:1]
        min(cited, key=lambda row: len(row.memories)).memories.append(memory)
    return rows, markers + page["ending"]


def _day(turn: TurnJson) -> str:
    return clock.local(turn["time"])[:10]

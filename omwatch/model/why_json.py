"""The result of `why`."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from omwatch.model.disclosed import Disclosed


class CommitJson(TypedDict):
    hash: str
    author: str
    date: str
    message: str


class OriginJson(TypedDict):
    id: str
    agent: str
    title: Disclosed
    title_privacy: str
    time: str
    matched_by: str
    """`lines`, `reformatted_lines`, `moved_lines`, `nearby_lines`, `commit_hash`, `commit_message` or `file`."""
    lines: int
    """How many of the lines it wrote."""
    prompt: Disclosed
    explanation: Disclosed
    privacy: str
    """The level of the prompt and the explanation."""
    passage_id: str
    resume: str | None


class LineJson(TypedDict):
    number: int
    text: str
    commit: str | None
    session: str | None
    passage_id: str | None


class WhyResult(TypedDict):
    target: str
    kind: str
    """`lines`, `file` or `commit`."""
    file: str | None
    """Relative to the repository."""
    commit: str | None
    """The hash. For several lines, that of the latest commit. Null if they are not committed."""
    commits: list[CommitJson]
    sessions: list[OriginJson]
    """The best first, or for a whole file the newest."""
    notices: list[str]
    lines: NotRequired[list[LineJson]]
    text: NotRequired[str]
    """For an agent, or `with_text`: the answer in words."""

"""A session's passages as whole texts, and as a Markdown document."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from omwatch.agents import AGENTS
from omwatch.model.message import Role
from omwatch.model.session_json import PassageJson, SessionJson
from omwatch.render import session_report
from omwatch.system import clock
from omwatch.system.text import group_pieces, inert

_SPEAKERS = {"user": "User", "assistant": "Assistant", "task": "Task", "summary": "Summary"}
_TOOL_LABELS = {"tool": "Output", "error": "Failed"}


def whole_texts(passages: Sequence[PassageJson]) -> Iterator[tuple[PassageJson, str]]:
    """Each text, with its first passage."""
    for pieces in group_pieces(passages, lambda passage: passage["continues"]):
        yield pieces[0], "".join(passage["text"] for passage in pieces).strip("\n")


def label_of(passage: PassageJson) -> str:
    return "task" if passage["task"] else passage["role"]


def markdown(session: SessionJson, passages: Sequence[PassageJson], withheld: int) -> str:
    about = ", ".join([AGENTS[session["agent"]].title, *session_report.remarks(session)])
    facts = {
        "Session": f"{_code(session['id'])} ({about})",
        "Time": f"{clock.local(session['started'])} to {clock.local(session['ended'])}",
        "Branch": session["branch"] and _code(session["branch"]),
        "Commits": ", ".join(session["commits"]),
        "Pull requests": ", ".join(map(_code, session["pull_requests"])),
        "Wrote": ", ".join(map(_code, session["written"])),
        "Outcome": _as_text(session["outcome"]),
    }
    blocks = [
        f"# {_as_text(session['title'])}",
        "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact),
    ]
    speaker = None
    for passage, text in whole_texts(passages):
        name = _SPEAKERS.get(label_of(passage), "Assistant") + (" (undone)" if passage["off_branch"] else "")
        if name != speaker or passage["role"] == Role.USER:
            blocks.append(f"## {name}, {clock.local(passage['time'])}")
        speaker = name
        blocks.append(_block(passage["role"], text))
    if withheld:
        blocks.append("*Some of it is withheld: the user has marked it private.*")
    return inert("\n\n".join(blocks))


def _block(role: str, text: str) -> str:
    if role == Role.EDIT:
        files, _, diff = text.partition("\n")
        return f"Edit {_code(files)}" + (f"\n\n{_fenced(diff, 'diff')}" if diff else "")
    if role == Role.COMMAND:
        return _fenced(text, "sh")
    if role in _TOOL_LABELS:
        return f"<details><summary>{_TOOL_LABELS[role]}</summary>\n\n{_fenced(text, 'text')}\n\n</details>"
    # In a quotation, a heading or an open fence cannot run into the next turn.
    return "\n".join(f"> {line}".rstrip() for line in _without_html(text))


def _without_html(text: str) -> Iterator[str]:
    """The lines of a Markdown text, with tags outside code escaped so that a viewer shows them."""
    is_fenced = False
    for line in text.split("\n"):
        is_fenced ^= line.lstrip().startswith("```")
        yield line if is_fenced else _as_text(line)


def _as_text(line: str) -> str:
    return re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "\\<", line)


def _backticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _fenced(text: str, language: str) -> str:
    return f"{_backticks(text, 3)}{language}\n{text}\n{_backticks(text, 3)}"


def _code(text: str) -> str:
    marks, padding = _backticks(text, 1), " " * ("`" in text)
    return f"{marks}{padding}{' '.join(text.splitlines())}{padding}{marks}"

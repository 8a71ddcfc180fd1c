"""Take omwatch's own part out of a shell command that also does other work, and out of its output.

What omwatch prints repeats stored text, which may be forgotten later. So the rest of the output is kept only where
omwatch's lines can be told from it: where the command is one of a few, and prints as it does by default.
"""

from __future__ import annotations

import re

_QUOTED = r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|\\."""
_STEP = re.compile(rf"""((?:{_QUOTED}|[^'"\\;&|\n]|[&|](?![&|]))++)(&&|\|\||[;\n]|\Z)""", re.DOTALL)
_PLAIN = re.compile(
    rf"""\s*(?:\S*/)?omwatch (?:note (?:add|close)|search)\b(?:{_QUOTED}|2>&1|(?!--json)[^'"|&>`$])*+"""
)
_SETTING_UP = re.compile(r"\s*(?:cd|export)\b")
_OWN_LINES = re.compile(
    r"^(?:[0-9a-f]{12}  .*(?:\n  .*)*|.*(?:[Nn]ote|Closed) [0-9a-f]{12}\b.*|No memory matches\..*|omwatch: .*)\n?",
    re.MULTILINE,
)
_MAX_CHARACTERS = 20_000


def other_work(line: str, own_command: re.Pattern[str]) -> str:
    """The command without its steps that run omwatch. Empty if it does nothing else, or cannot be taken apart."""
    steps = _STEP.findall(line) if len(line) <= _MAX_CHARACTERS else []
    others = [(step, separator) for step, separator in steps if not _PLAIN.fullmatch(step)]
    rest = "".join(step + separator for step, separator in others).strip(" \n;&|")
    is_whole = "".join(map("".join, steps)) == line
    does_work = not all(_SETTING_UP.match(step) for step, _ in others)
    return rest if is_whole and does_work and not own_command.search(rest) else ""


def other_output(output: str) -> str:
    return _OWN_LINES.sub("", output)

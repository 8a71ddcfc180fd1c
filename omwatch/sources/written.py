"""The text that an edit or a shell command writes, by file."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from omwatch.model.added_lines import COMMIT_MESSAGE, UNKNOWN_FILE
from omwatch.model.message import Part, Role

MAX_CHARACTERS = 300_000
"""How much of one call is read. All of that must be masked at once."""

_PATCH_HEADER = re.compile(
    r"^(?:\*\*\* (?:(?:Add|Update) File|Move to): (.+)|\[(.+)#[0-9A-Fa-f]{4}\]|\+\+\+ b/(.+))$", re.MULTILINE
)
_ADDED = re.compile(r"^\+(.*)", re.MULTILINE)
_HEREDOC = re.compile(r"""(?<!<)<<-? ?['"\\]?([A-Za-z_]\w*)""")
_TARGET = r"""(?:(?<![0-9&>])>>? ?|\btee (?:-a )?)['"]?(?!/dev/)([\w./~@+-]+)"""
_QUOTED = r"""(?:'([^']*+)'|"((?:[^"\\]|\\.)*+)")"""
_ECHO = re.compile(rf"""\b(?:echo(?: -e)?|printf(?: '%s\\n')?) {_QUOTED} *(?:\| *)?{_TARGET}""", re.DOTALL)
_COMMITS = re.compile(r"\bgit(?: -[cC] \S+)* commit\b")
_MESSAGE = re.compile(rf" (?:-[a-z]*m ?|--message[= ]){_QUOTED}", re.DOTALL)
_PATCHES = re.compile(r"\b(?:apply_patch|git apply|patch)\b")
_RUNS_A_SCRIPT = re.compile(r"\b(?:python[\d.]*|node|perl|ruby|ed)\b")


def may_write(part: Part) -> bool:
    """A quick test, which most commands fail."""
    is_shell = part.role is Role.COMMAND and not part.may_truncate
    return part.role is Role.EDIT or (is_shell and any(map(part.text.__contains__, ("<<", ">", "commit"))))


def by_file(part: Part) -> dict[str, str]:
    text, found = part.text[:MAX_CHARACTERS], defaultdict(list)
    own_file = part.files[-1] if part.files else UNKNOWN_FILE
    written = _in_patch(text.partition("\n")[2], own_file) if part.role is Role.EDIT else _in_command(text)

    for path, lines in written:
        found[path].append(lines)
    return {path: "\n".join(texts) for path, texts in found.items() if any(texts)}


def _in_patch(patch: str, path: str) -> Iterator[tuple[str, str]]:
    start = 0
    for header in _PATCH_HEADER.finditer(patch):
        yield path, "\n".join(_ADDED.findall(patch, start, header.start()))
        path, start = "".join(header.groups("")).strip(), header.end()
    yield path, "\n".join(_ADDED.findall(patch, start))


def _in_command(command: str) -> Iterator[tuple[str, str]]:
    shell, lines = [], iter(command.split("\n"))
    for line in lines:
        shell.append(line)
        if heredoc := _HEREDOC.search(line):
            body = "\n".join(_until(lines, heredoc[1]))
            if _COMMITS.search(line):
                yield COMMIT_MESSAGE, body
            elif _RUNS_A_SCRIPT.search(line) and "cat " not in line:
                yield UNKNOWN_FILE, body
            elif target := re.search(_TARGET, line):
                yield target[1], body
            elif _PATCHES.search(line):
                yield from _in_patch(body, UNKNOWN_FILE)
    rest = "\n".join(shell)
    for single, double, path in _ECHO.findall(rest):
        yield path, (single or double).replace("\\n", "\n")
    if commit := _COMMITS.search(rest):
        for single, double in _MESSAGE.findall(rest, commit.end()):
            yield COMMIT_MESSAGE, single or double


def _until(lines: Iterator[str], delimiter: str) -> Iterator[str]:
    for line in lines:
        if line.strip() == delimiter:
            return
        yield line

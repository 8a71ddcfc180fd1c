"""Keeping the memory rule between two markers in the instructions that Pi loads from its agent directory.

Every other byte is left alone, and Pi goes on loading the file of the user's that it loaded before.
"""

from __future__ import annotations

import codecs
import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from omwatch.errors import Refused
from omwatch.install import user_files
from omwatch.paths import Paths, shorten
from omwatch.render.rule import RULE

# Pi loads the first of these that is a file, even an empty one, and no other.
_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
_OURS_TO_MAKE = "AGENTS.md"
_BEGIN, _END = b"<!-- omwatch:begin -->", b"<!-- omwatch:end -->"
_LAST_BREAK, _FIRST_BREAK = re.compile(rb"(\r?\n)?\Z"), re.compile(rb"(\r?\n)?")


class _Layout(NamedTuple):
    blocks: list[tuple[int, int]]
    """The spans from each opening marker to the end of its closing marker."""
    has_lone_marker: bool
    is_left_open: bool
    """Whether a code fence or a comment runs to the end, and would swallow what is added."""


def holders(paths: Paths) -> list[Path]:
    """The files that have the rule, whether or not Pi loads them."""
    return [
        file for file in _files(paths) if _BEGIN in (data := _read_or_empty(file)) and _layout(data).blocks
    ]


def write_rule(paths: Paths) -> tuple[Path, list[str]]:
    """Returns the file that now has the only copy, and what the user should know."""
    theirs = [file for file in _files(paths) if not _is_wholly_ours(file)]
    file = theirs[0] if theirs else paths.agent / _OURS_TO_MAKE
    file.resolve().parent.mkdir(parents=True, exist_ok=True)
    user_files.rewrite(file, _with_rule(file), 0o644)
    notices = []
    for other in holders(paths):
        if not other.samefile(file):
            remove_rule(other)
            notices.append(f"Moved the rule from {shorten(other)} to {shorten(file)}, which Pi now loads.")
    if theirs[1:] and _is_made_by_us(file):
        notices.append(
            f"{shorten(file)} was made by omwatch and now has your own words too, so it stays. "
            f"While it exists Pi does not load {shorten(theirs[1])}: merge the two if you want both."
        )
    return file, notices


def remove_rule(file: Path) -> None:
    if _is_wholly_ours(file):
        file.unlink()
    else:
        user_files.rewrite(file, _without_rule(file.read_bytes()))


def _files(paths: Paths) -> Iterator[Path]:
    """The instruction files in Pi's order. Two names can be one file, by a link or where case is ignored."""
    seen: list[Path] = []
    for file in (paths.agent / name for name in _NAMES):
        if file.is_file() and not any(map(file.samefile, seen)):
            seen.append(file)
            yield file


def _read_or_empty(file: Path) -> bytes:
    with contextlib.suppress(OSError):
        return file.read_bytes()
    return b""


def _is_made_by_us(file: Path) -> bool:
    """Whether omwatch created the file. In a user's file, even an empty one, a line break precedes the rule."""
    starts_with_rule = _read_or_empty(file).removeprefix(codecs.BOM_UTF8).startswith(_BEGIN)
    return file.name == _OURS_TO_MAKE and not file.is_symlink() and starts_with_rule


def _is_wholly_ours(file: Path) -> bool:
    return (
        _is_made_by_us(file) and not _without_rule(_read_or_empty(file)).removeprefix(codecs.BOM_UTF8).strip()
    )


def _with_rule(file: Path) -> bytes:
    before = file.read_bytes() if file.exists() else b""
    if before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refused("agents_md", f"{file} is UTF-16, which Pi cannot read either.", "Save it as UTF-8.")
    layout = _layout(before)
    if layout.has_lone_marker:
        cause = f"{file} has an omwatch marker without its pair."
        raise Refused("agents_md", cause, f"Delete the line {_BEGIN.decode()} and run this again.")
    newline = b"\r\n" if b"\r\n" in before else b"\n"
    block = newline.join([_BEGIN, *RULE.encode().split(b"\n"), _END])
    if layout.blocks:
        start, end = layout.blocks[0]
        return before[:start] + block + before[end:]
    if layout.is_left_open:
        cause = f"{file} ends inside a code fence or a comment, so the rule would become part of that."
        raise Refused("agents_md", cause, "Close it, and run this again.")
    return before + (newline if file.exists() else b"") + block + newline


def _without_rule(data: bytes) -> bytes:
    for start, end in reversed(_layout(data).blocks):
        above, below = _LAST_BREAK.sub(b"", data[:start], 1), _FIRST_BREAK.sub(b"", data[end:], 1)
        # The line break before the block was ours, unless it is all that now parts the user's own lines.
        joins_lines = above and below and not above.endswith(b"\n")
        data = (data[:start] if joins_lines else above) + below
    return data


def _layout(data: bytes) -> _Layout:
    """A marker counts only as a line of its own, and not in a code sample that quotes it."""
    from markdown_it import MarkdownIt

    body = data.removeprefix(codecs.BOM_UTF8)
    *tokens, last = MarkdownIt().parse(body.decode(errors="replace") + "\n\nThe end.")
    quoted = {
        number for token in tokens if token.type == "fence" and token.map for number in range(*token.map)
    }
    lines = body.splitlines(keepends=True)
    offsets = itertools.accumulate(map(len, lines), initial=len(data) - len(body))
    blocks, begun, has_lone_marker = [], None, False
    for number, (line, offset) in enumerate(zip(lines, offsets, strict=False)):
        if number in quoted:
            continue
        if line.rstrip() == _BEGIN:
            begun, has_lone_marker = offset, has_lone_marker or begun is not None
        elif line.rstrip() == _END and begun is not None:
            blocks.append((begun, offset + len(line.rstrip(b"\r\n"))))
            begun = None
    return _Layout(blocks, has_lone_marker or begun is not None, last.type in ("fence", "html_block"))

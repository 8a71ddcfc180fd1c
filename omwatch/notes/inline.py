"""Markdown within a line: escapes, code spans, comments and Obsidian's block ids."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_SPAN = r"(?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)"
_CODE = re.compile(rf"\\.|{_SPAN}", re.DOTALL)
_OPENER = re.compile(rf"\\.|{_SPAN}|(?P<comment>%%|<!--)", re.DOTALL)
_CLOSERS = {"%%": "%%", "<!--": "-->"}
_BLOCK_ID = re.compile(r"(?<!\S)\^(?!\d{1,5}\s*\Z)[A-Za-z0-9-]+(?=\s*\Z)")  # `^18` is a version range
# A code span that every formatter leaves as it is.
_PLAIN_SPAN = r"(?<!`)`[^`\s]+(?: [^`\s]+)*`(?!`)"
_SYNTAX = re.compile(
    rf"(?P<span>{_PLAIN_SPAN})|[\\*`]|(?<![^\W_])_|_(?![^\W_])|<(?=\S)|&(?=#?\w+;)|\](?=[(:])|~(?=[^~]*~)"
)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+#>\[]))")


def escape(text: str, starts_line: bool) -> str:
    """The text as Markdown that shows it, so that no formatter takes a part of it for markup and respells that."""
    escaped = _SYNTAX.sub(lambda found: found["span"] or f"\\{found[0]}", text)
    return _BLOCK_START.sub(r"\1\\", escaped) if starts_line else escaped


def is_plain(text: str) -> bool:
    """Whether no formatter would put a backslash into it."""
    return not re.search(r"[\\*`_\[\]]", re.sub(_PLAIN_SPAN, "", text)) and escape(text, False) == text


def unescape(text: str) -> str:
    from markdown_it.common.utils import unescapeAll

    return "".join(part if is_code else unescapeAll(part) for part, is_code in _parts(text))


def has_bare_backslash(text: str) -> bool:
    """A formatter that escapes would have doubled it."""
    prose = (part.replace("\\\\", "") for part, is_code in _parts(text) if not is_code)
    return any(re.search(r"\\(?![!-/:-@\[-`{-~])", part) for part in prose)


def _parts(text: str) -> Iterator[tuple[str, bool]]:
    at = 0
    for found in _CODE.finditer(text):
        if found["ticks"]:
            yield from ((text[at : found.start()], False), (found[0], True))
            at = found.end()
    yield text[at:], False


def comments(text: str) -> tuple[list[range], int | None]:
    """Where the whole comments are, and where a `%%` opens one that does not end in this text."""
    whole: list[range] = []
    at, dangling = 0, None
    last = {opener: text.rfind(closer) for opener, closer in _CLOSERS.items()}
    while max(last.values()) >= at and (found := _OPENER.search(text, at)):
        at = found.end()
        if (opener := found["comment"]) and last[opener] >= at:
            at = text.index(_CLOSERS[opener], at) + len(_CLOSERS[opener])
            whole.append(range(found.start(), at))
        elif opener == "%%":
            dangling = found.start()
    return whole, dangling


def blanked(text: str, spans: Iterable[range]) -> str:
    """The text with these spans replaced by spaces, so that every offset stays the same."""
    parts, at = [], 0
    for span in spans:
        parts += [text[at : span.start], " " * len(span)]
        at = span.stop
    return "".join([*parts, text[at:]])


def visible(text: str) -> str:
    """Blanks what a reader is not shown: comments, and a block id at the end."""
    return _BLOCK_ID.sub(lambda found: " " * len(found[0]), blanked(text, comments(text)[0]))

"""A page as spans: each bullet whole, however it is wrapped, and split into its words and its brackets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from omwatch.notes import blocks, inline
from omwatch.notes.blocks import MARKER, Block, BlockKind

BRACKETS = re.compile(
    r"\\?\[\s*((?:id|trust|tag|privacy|until|from|close|forget|set):[^\[\]]*)\]", re.IGNORECASE
)

_ENDING = re.compile(r"[ \t]*+(?:\^[\w-]+[ \t]*+)?(?:\n|\Z|%%|<!--)")
_NARROWEST_WRAP = 60  # assumed for a private note, whose first half must not pass for a note of its own
_OURS = re.compile(r"id:\w+\s+trust:", re.IGNORECASE)
_ESCAPE = re.compile(r"\\|&#?\w+;")
# A bullet that opens no other block, and ends with brackets that have an id.
_ONE_LINER = re.compile(r"(?=- (?:[(\[]|[^\W\d_])).* \[(?:id|close|forget|set):[^\[\]]*+\]")


@dataclass(frozen=True)
class Span:
    block: Block
    columns: list[int]
    """Where the text starts in each of the block's lines."""
    text: str
    """The lines, without the bullet and the indentation."""
    brackets: re.Match[str] | None
    shown: str
    """The text, with spaces for comments and for a block id."""
    is_comment: bool = False

    @property
    def is_ours(self) -> bool:
        """Whether omwatch wrote it, in which case all before the brackets is the note, whatever it looks like."""
        return bool(self.brackets and _OURS.match(self.brackets[1]))

    @property
    def end(self) -> int:
        """The offset after its brackets, or after its last word."""
        return self.brackets.end() if self.brackets else len(self.shown.rstrip())

    def place(self, offset: int) -> tuple[int, int]:
        """The row and column in the page of an offset in the text."""
        index = self.text.count("\n", 0, offset)
        return self.block.rows[index], self.columns[index] + offset - self.text.rfind("\n", 0, offset) - 1


def read(lines: Sequence[str], start: int) -> list[Span]:
    spans = [_span(block, lines) for block in blocks.read(lines, start)]
    return _mark_long_comments(list(_rejoined(spans, lines)))


def outline(lines: Sequence[str], start: int, one_liners: Iterable[object]) -> Sequence[Span | range]:
    """Like `read`, but the inside of each run of one-liners is only a range. `one_liners` is true at their rows.

    The CommonMark parser is slow, so it gets only the ends of a run. They show whether the run is in an ordinary
    list. If one is in a fence or a comment, the whole page is parsed.
    """
    flags = bytes(map(bool, one_liners))
    runs = {run.start(): run.end() - 1 for run in re.compile(b"\1{3,}").finditer(flags, start)}
    stretches = zip([0, *runs.values()], [*runs, len(lines) - 1], strict=True)
    rows = [row for first, last in stretches for row in range(first, last + 1)]
    spans: list[Span | range] = []
    for span in read([lines[row] for row in rows], start):
        block = replace(span.block, rows=[rows[index] for index in span.block.rows])
        spans.append(replace(span, block=block))
        is_ordinary = block.kind is BlockKind.ITEM and not (block.raw or span.is_comment)
        if is_ordinary and len(block.rows) == 1 and block.rows[0] in runs:
            spans.append(range(block.rows[0] + 1, runs.pop(block.rows[0])))
    return read(lines, start) if runs else spans


def one_liner(row: int, line: str) -> Span | None:
    """The span of a bullet that has the same meaning on any page, as those that omwatch writes do."""
    if not _ONE_LINER.fullmatch(line) or (_ESCAPE.search(line) and not line.endswith(" text:markdown]")):
        return None
    text = line[2:]
    brackets = BRACKETS.match(text, text.rindex("["))
    assert brackets
    head = text[: brackets.start()]
    shown = text if _OURS.match(brackets[1]) else inline.visible(head) + brackets[0]
    return Span(Block(BlockKind.ITEM, [row], row), [2], text, brackets, shown)


def _span(block: Block, lines: Sequence[str]) -> Span:
    marker = MARKER.match(lines[block.rows[0]]) if block.item == block.rows[0] else None
    quotes = marker[1].count(">") if marker else 0
    margin = re.compile(rf"(?:\s*+>){{0,{quotes}}}\s*")
    columns = [len(found[0]) if (found := margin.match(lines[row])) else 0 for row in block.rows]
    columns[0] = marker.end() if marker else columns[0]
    text = "\n".join(lines[row][at:].rstrip() for row, at in zip(block.rows, columns, strict=True))
    if not (brackets := _brackets(text)):
        return Span(block, columns, text, None, inline.visible(text))
    head, tail = text[: brackets.start()], inline.visible(text[brackets.end() :])
    if not _OURS.match(brackets[1]):
        head = inline.visible(head)
    if block.kind is BlockKind.CODE and marker and "\n" not in head:  # a note whose words start like a fence
        return _span(replace(block, kind=BlockKind.ITEM, rows=block.rows[:1]), lines)
    return Span(block, columns, text, brackets, head + brackets[0] + tail)


def uncommented(text: str) -> str:
    """Blanks the comments that start a line. One that starts further on may be part of a note's own words."""
    comments = [
        found for found in inline.comments(text)[0] if text[found.start - 1 : found.start] in ("", "\n")
    ]
    return inline.blanked(text, comments)


def _brackets(text: str) -> re.Match[str] | None:
    """The first that end a line, but for a comment or a block id."""
    first_line = text.partition("\n")[0]
    if first_line.endswith("]"):
        for found in BRACKETS.finditer(first_line):
            if found.end() == len(first_line):
                return found
    return next(
        (match for match in BRACKETS.finditer(uncommented(text)) if _ENDING.match(text, match.end())), None
    )


def _rejoined(spans: list[Span], lines: Sequence[str]) -> Iterator[Span]:
    """Gives each bullet its later paragraphs, and the lines that a wrap has cut off from it."""
    wrapped = (span for span in spans if span.is_ours and span.end > span.text.find("\n") > 0)
    width = max((len(lines[span.block.rows[0]].rstrip()) for span in wrapped), default=None)
    at = 0
    while at < len(spans):
        first, end = spans[at], at + 1
        if first.block.kind is BlockKind.ITEM:
            end = end if first.brackets else _end_of_wrap(spans, at, lines, width)
            while (
                end < len(spans)
                and spans[end].block.item == first.block.item
                and spans[end].block.kind in (BlockKind.PROSE, BlockKind.COMMENT)
                and spans[end].block.quoted == first.block.quoted
            ):
                end += 1
        if end > at + 1:
            rows = [row for span in spans[at:end] for row in span.block.rows]
            first = _span(replace(first.block, rows=rows), lines)
        yield first
        at = end


def _end_of_wrap(spans: list[Span], at: int, lines: Sequence[str], width: int | None) -> int:
    """An editor that knows no Markdown can put a `#`, `>` or `-` of the text at the start of a line.

    That starts a new block, which would leave the first half of a note without its brackets, and so its privacy.
    """
    first = spans[at]
    for end in range(at + 1, len(spans)):
        span, above = spans[end], spans[end - 1].block.rows[-1]
        if span.block.rows[0] != above + 1:
            break
        if span.block.kind is BlockKind.ITEM:
            # omwatch dates its notes, so a date without brackets above brackets without a date is one note.
            marker = MARKER.match(lines[above + 1])
            if not marker or not first.text.startswith("(since") or span.text.startswith("(since"):
                break
            nested = marker.start(2) >= first.columns[0]
            limit = _NARROWEST_WRAP if "privacy:se" in span.text else width
            full = limit is not None and len(f"{lines[above].rstrip()} {marker[2]}") >= min(
                limit, width or limit
            )
            if not (nested or full) or (span.brackets and not span.is_ours):
                break
        elif not span.brackets and _brackets(f"{spans[end - 1].text}\n{span.text}"):  # cut within them
            return end + 1
        if span.brackets:
            return (
                end + 1 if span.block.kind is BlockKind.ITEM or not span.shown[span.end :].strip() else at + 1
            )
    return at + 1


def _mark_long_comments(spans: list[Span]) -> list[Span]:
    """Obsidian's `%%` comments reach across blocks. One that is never closed is no comment.

    Only a `%%` that starts a line opens one. Further on it is likelier a word, as in `%%time`.
    """
    marks: list[tuple[int, int]] = []
    for index, span in enumerate(spans):
        start = span.brackets.end() if span.brackets and span.block.kind is BlockKind.ITEM else 0
        if (
            span.block.kind is not BlockKind.CODE
            and (mark := inline.comments(span.text[start:])[1]) is not None
        ):
            starts_line = not span.text[: start + mark].rpartition("\n")[2].strip()
            if starts_line or len(marks) % 2:
                marks.append((index, start + mark))
    for (first, opening), (last, _) in zip(marks[::2], marks[1::2], strict=False):
        spans[first] = replace(spans[first], shown=spans[first].shown[:opening])
        spans[first + 1 : last + 1] = [replace(span, is_comment=True) for span in spans[first + 1 : last + 1]]
    return spans

"""A page's lines, grouped as CommonMark groups them.

Only the structure comes from the parser. The words come from the lines themselves, since a note's text is kept as it
was typed, and a change to it must know its place in the file.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MARKER = re.compile(r"([\s>]*)([-*+]|\d{1,9}[.)])(?:\s+|$)")

_BULLET = re.compile(r"\s*[-*+](\s|$)")
_CONFLICT = re.compile(r"(<{7}|>{7}|\|{7})( .*)?|={7}")
_LEAVES = ("paragraph_open", "heading_open", "fence", "html_block", "hr")


class BlockKind(Enum):
    ITEM = auto()
    """The start of a list item, up to its first nested block."""
    PROSE = auto()
    COMMENT = auto()
    SECTION = auto()
    """A second-level heading."""
    DECORATION = auto()
    """Any other heading, or a horizontal rule."""
    CODE = auto()
    """A fence that is closed."""
    RAW = auto()
    """HTML, indented code, or a fence or comment that is never closed. A line that is added below can land in one."""


@dataclass
class Block:
    kind: BlockKind
    rows: list[int] = field(default_factory=list)
    """Indexes into the page's lines."""
    item: int | None = None
    """The first row of the list item that holds it."""
    quoted: bool = False
    raw: bool = False


def read(lines: Sequence[str], start: int) -> list[Block]:
    """The blocks from row `start` on. Each line that is not blank is in exactly one."""
    conflicts = _conflict_markers(lines)
    source = ("" if row < start else "***" if row in conflicts else line for row, line in enumerate(lines))
    leaves, items = _leaves(_parser().parse("\n".join(source) + "\n"))
    blocks: list[Block] = []
    outside, before = Block(BlockKind.RAW), None
    for row in range(start, len(lines)):
        leaf = Block(BlockKind.PROSE) if row in conflicts else leaves.get(row, outside)
        whole = leaf.kind in (BlockKind.CODE, BlockKind.COMMENT)
        if not lines[row].strip():
            before = before if whole else None
            continue
        # Too deep a bullet is part of the paragraph above for CommonMark, but nobody who types one means that.
        if row in items or (leaf.kind in (BlockKind.PROSE, BlockKind.RAW) and _BULLET.match(lines[row])):
            kind = BlockKind.CODE if leaf.kind is BlockKind.CODE else BlockKind.ITEM
            blocks.append(
                Block(kind, [], row, items.get(row, leaf.quoted), leaf is outside and row not in items)
            )
        elif leaf is not before:
            blocks.append(Block(leaf.kind, [], leaf.item, leaf.quoted, leaf is outside))
        blocks[-1].rows.append(row)
        before = leaf
    return blocks


@functools.cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 60}).disable(["inline", "text_join", "reference"])
    # A quotation ends at the first line without a `>`. Looking further can cost the square of the page's length,
    # and a note that is cut there is joined again like any other.
    parser.block.ruler.push("end_of_quotation", lambda *_: True, {"alt": ["blockquote"]})
    return parser


def _conflict_markers(lines: Sequence[str]) -> set[int]:
    """Left to the parser, they would pass for the end of the bullet above, or make a heading of it."""
    rows = {row for row, line in enumerate(lines) if _CONFLICT.fullmatch(line)}
    return rows if any(lines[row].startswith("<") for row in rows) else set()


def _leaves(tokens: list[Token]) -> tuple[dict[int, Block], dict[int, bool]]:
    """The innermost block of each row, and whether the item that starts on a row is in a quotation."""
    leaves: dict[int, Block] = {}
    items: dict[int, bool] = {}
    open_items: list[int] = []
    quotes = 0
    for token in tokens:
        first, end = token.map or (0, 0)
        if token.type == "list_item_open":
            items.setdefault(first, quotes > 0)
            open_items.append(first)
        elif token.type == "list_item_close":
            open_items.pop()
        elif token.tag == "blockquote":
            quotes += token.nesting
        elif token.type in _LEAVES and (kind := _kind(token, end - first)) is not BlockKind.RAW:
            leaf = Block(kind, item=open_items[-1] if open_items else None, quoted=quotes > 0)
            leaves.update(dict.fromkeys(range(first, end), leaf))
    return leaves, items


def _kind(token: Token, length: int) -> BlockKind:
    if token.type == "fence":
        return BlockKind.CODE if token.content.count("\n") == length - 2 else BlockKind.RAW
    if token.type == "html_block":
        is_comment = token.content.lstrip().startswith("<!--") and "-->" in token.content
        return BlockKind.COMMENT if is_comment else BlockKind.RAW
    if token.type == "hr":
        return BlockKind.DECORATION
    if token.type == "heading_open" and token.level == 0:
        return BlockKind.SECTION if token.tag == "h2" else BlockKind.DECORATION
    return BlockKind.PROSE

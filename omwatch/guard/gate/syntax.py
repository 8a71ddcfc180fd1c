"""Parsing with tree-sitter-bash, in bounded time, and repairs for where the grammar differs from Bash."""

import re
import time
from collections.abc import Iterator
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from omwatch.guard.gate.scope import Judgement, TooComplex, bounded

BASH = Language(tree_sitter_bash.language())
# The parser takes quadratic time over an unfinished pipeline, after it has read its last byte.
MAX_PIPES = 3000
CHUNK = 256
HEREDOC = r"""((?<!<)<<-? ?['"]?\w+['"]?)"""
# The grammar rejects these after a heredoc's delimiter. Each rewrite means the same to the gate.
REWRITES = (
    (re.compile(HEREDOC + r"((?: +[\d&]?>[>&]? ?[^\s|;&]+)+)"), r"\2 \1"),
    (re.compile(HEREDOC + r" *;(?= *\w)"), r"\1 &&"),
)


def parse(text: str, judgement: Judgement) -> tuple[str, Node]:
    """The repaired text and its tree, whose byte offsets are indexes into that text."""
    if bounded(text).count("|") > MAX_PIPES:
        raise TooComplex
    if "<<" in text and _tree(text, judgement).has_error:
        for pattern, rewrite in REWRITES:
            text = pattern.sub(rewrite, text)
    while True:
        root = _tree(text, judgement)
        repairs = sorted(set(_repairs(text, root)), reverse=True)
        if not repairs:
            return text, root
        for start, end, replacement in repairs:
            text = text[:start] + replacement + text[end:]


def _tree(text: str, judgement: Judgement) -> Node:
    # One byte a character; the grammar's C scanner also hands wide characters to isdigit().
    source = re.sub(r"[^\x01-\x7f]", "_", text).encode() + b"\n"

    def read(offset: int, _point: object) -> bytes:
        return source[offset : offset + CHUNK] if time.monotonic() < judgement.deadline else b""

    root = Parser(BASH).parse(read).root_node
    judgement.check_time()
    return root


def _repairs(text: str, root: Node) -> Iterator[tuple[int, int, str]]:
    pending = [root]
    while pending:
        node = pending.pop()
        pending += node.children
        if node.type not in ("command", "file_redirect"):
            continue
        for left, right in pairwise(node.children):
            gap = text[left.end_byte : right.start_byte]
            if gap == "\\\n":
                yield left.end_byte, right.start_byte, ""
            # After a long pipeline, the grammar can take the next line for more arguments.
            elif "\n" in gap.replace("\\\n", "") and left.type != "comment" and not node.has_error:
                yield left.end_byte, left.end_byte, ";"


def spans(nodes: list[Node]) -> list[list[Node]]:
    """Group nodes into shell words: the grammar splits some words, such as `$a/$b/c`."""
    groups: list[list[Node]] = []
    for node in nodes:
        if groups and groups[-1][-1].end_byte == node.start_byte:
            groups[-1].append(node)
        else:
            groups.append([node])
    return groups


def substitutions(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        if node.type in ("command_substitution", "process_substitution"):
            yield node
        else:
            yield from substitutions(node.named_children)

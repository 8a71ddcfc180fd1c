"""Tool calls as parts of a conversation. Agents name their tools differently, but their arguments much the same."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import Any

from omwatch.ledger.jsonl import objects_in, text_in
from omwatch.ledger.speech import Part, Role

_OWN_TOOL = re.compile(
    r"(?:^|_)(?:memory_(?:search|note|close)|guard_(?:check|brief|next|integrity)|ctx_knowledge)$|^recall$"
)
_OWN_IN_SCRIPT = re.compile(r"(?:memory_(?:search|note|close)|ctx_knowledge|tools\.recall)\W{0,3}\(")
_OWN_COMMAND = re.compile(
    r"""omwatch['"]?\s+(?:search|recall|note|session|forget|privacy|context|guard|eval|logs)\b|lean-ctx\s+knowledge\b"""
)
_EDITING_TOOL = re.compile(r"(?i)(?:^|_)(?:(?:multi|notebook)?edit|write|(?:apply_)?patch)$")
_READING_TOOL = re.compile(r"(?i)(?:^|_)(?:read|read_file|view_image)$")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_PATH_KEYS = ("path", "file_path", "notebook_path")
_PLAIN_KEYS = frozenset(
    (
        *_PATH_KEYS,
        *"content input code prompt message description old_string new_string oldText newText".split(),
    )
)
_MAX_DEPTH = 6


def is_own(name: str) -> bool:
    return _OWN_TOOL.search(name) is not None


def is_edit(name: str) -> bool:
    return _EDITING_TOOL.search(name) is not None


def call(name: str, arguments: dict[str, Any], call_id: str) -> Part:
    if is_own(name) or (name.endswith("ctx_call") and is_own(text_in(arguments.get("name")))):
        return Part(Role.COMMAND, "", call_id, is_own=True)
    if line := command_line(arguments.get("command") or arguments.get("cmd")):
        return command(line, call_id)
    text = "\n".join(_values(arguments, _MAX_DEPTH))
    paths = tuple(filter(None, (text_in(arguments.get(key)) for key in _PATH_KEYS)))
    if is_edit(name):
        files = paths or tuple(each.strip() for each in _PATCHED_FILE.findall(text))
        body = "\n".join(
            _values({key: each for key, each in arguments.items() if key not in _PATH_KEYS}, _MAX_DEPTH)
        )
        return edit(files, body, call_id)
    runs_own = _OWN_COMMAND.search(text) or _OWN_IN_SCRIPT.search(text_in(arguments.get("code")))
    files = paths if _READING_TOOL.search(name) else ()
    return Part(Role.COMMAND, f"{name} {text}", call_id, files, bool(runs_own), is_long_winded=True)


def command(line: str, call_id: str, reads: tuple[str, ...] = ()) -> Part:
    if line.startswith("apply_patch") and (
        files := tuple(each.strip() for each in _PATCHED_FILE.findall(line))
    ):
        return edit(files, line, call_id)
    return Part(Role.COMMAND, line, call_id, reads, _OWN_COMMAND.search(line) is not None)


def edit(files: tuple[str, ...], change: str, call_id: str) -> Part:
    return Part(Role.EDIT, f"{' '.join(files)}\n{change}", call_id, files)


def output(text: str, call_id: str, failed: bool, exit_code: object = None) -> Part:
    ending = f"\n[exit code {exit_code}]" if type(exit_code) is int and exit_code else ""
    return Part(Role.ERROR if failed or ending else Role.TOOL, text.rstrip() + ending, call_id)


def command_line(given: object) -> str:
    """From text, or from a list of arguments, which is most often a shell with its script."""
    if not isinstance(given, list):
        return text_in(given)
    words = [text_in(each) for each in given]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)


def texts_in(content: object) -> list[str]:
    """Of a message's content, which is text or a list of blocks. Thinking and images have no `text`."""
    if isinstance(content, str):
        return [content]
    return [text for block in objects_in(content) if (text := text_in(block.get("text")))]


def _values(value: object, depth: int, name: str = "") -> Iterator[str]:
    """Each keeps its name, which may be what marks it as a secret, unless that is one of the usual few."""
    if isinstance(value, dict) and depth:
        for key, each in value.items():
            yield from _values(each, depth - 1, key)
    elif isinstance(value, list) and depth:
        for each in value:
            yield from _values(each, depth - 1, name)
    elif isinstance(value, str) and value:
        yield value if name in _PLAIN_KEYS else f"{name}: {value}"

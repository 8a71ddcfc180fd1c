"""Tool calls as parts of a conversation. Agents name their tools differently, but their arguments much the same."""

from __future__ import annotations

import functools
import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from omwatch.model.message import Part, Role
from omwatch.sources import diffs, own_commands
from omwatch.sources.jsonl.parse import objects_in, text_in

_GENERATED = json.loads(Path(__file__).with_name("own_names.json").read_bytes())
# Lean Context's knowledge holds copies of omwatch's memories, so its output counts as omwatch's own.
_OWN_NAMES = f"(?:{'|'.join(_GENERATED['tools'])}|ctx_knowledge)"
_OWN_TOOL = re.compile(rf"(?:^|[_./]){_OWN_NAMES}$|(?:^|/|omwatch_+)recall$")
_OWN_IN_SCRIPT = re.compile(rf"(?:{_OWN_NAMES}|(?:tools?\W{{1,2}}|omwatch_+)recall)\W{{0,3}}\(")
_OWN_COMMAND = re.compile(
    r"""(?:omwatch|lean-ctx)[\s'",\\]+"""
    rf"(?:{'|'.join(_GENERATED['commands'])}|knowledge)\b"
)
_EDITING_TOOL = re.compile(
    r"(?i)(?:^|_)(?:(?:multi|notebook)?edit|write|(?:apply_)?patch)(?:_file)?$|^replace$"
)
_READING_TOOL = re.compile(r"(?i)(?:^|_)(?:read|read_file|view_image)$")
_PATCHED_FILE = re.compile(
    r"\n(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)|\[(.+)#[0-9A-Fa-f]{4}\]$)", re.MULTILINE
)
_SHOWN_FILES = re.compile(
    r"(?:cat(?: -n)?|nl -ba|(?:head|tail)(?: -n)?(?: [-+]?\d+)?|sed -n \S+)((?: [\w./~][\w./@+-]*)+) ?(?:$|[|;&])"
)
_NEXT_COMMAND = re.compile(r" && |; ")
_LINE_RANGE = re.compile(r":(?:raw|[\d,+-]+)(?::(?:raw|[\d,+-]+))?$")
_PATH_KEYS = ("path", "file_path", "notebook_path")
_PLAIN_KEYS = frozenset(
    (
        *_PATH_KEYS,
        *"content input code prompt message description old_string new_string oldText newText i".split(),
    )
)
_DEVICE = "xd://"  # Oh-My-Pi calls the tools that it does not list by writing to such a path
_MAX_DEPTH = 6


@functools.lru_cache(maxsize=256)
def is_own(name: str) -> bool:
    return _OWN_TOOL.search(name) is not None


@functools.lru_cache(maxsize=256)
def is_edit(name: str) -> bool:
    return _EDITING_TOOL.search(name) is not None


def call(name: str, arguments: dict[str, Any], call_id: str) -> Part:
    if is_own(name) or _passes_to_own(arguments):
        return omitted(call_id)
    if line := command_line(arguments.get("command") or arguments.get("cmd")):
        return command(line, call_id, text_in(arguments.get("workdir") or arguments.get("cwd")))
    paths = tuple(path for key in _PATH_KEYS if (path := text_in(arguments.get(key))))
    if is_edit(name) and not any(path.startswith(_DEVICE) for path in paths):
        change = described({key: argument for key, argument in arguments.items() if key not in _PATH_KEYS})
        if files := paths or _patched_files(change):
            return edit(files, change, call_id, diffs.of_arguments(arguments))
    reads = tuple(_LINE_RANGE.sub("", path) for path in paths) if paths and _READING_TOOL.search(name) else ()
    text = described(arguments)
    if _are_skills(reads) or runs_own(text):
        return omitted(call_id)
    files = tuple(read for read in reads if "://" not in read)
    return Part(Role.COMMAND, f"{name} {text}", call_id, files, may_truncate=True)


def command(line: str, call_id: str, folder: str = "") -> Part:
    if line.startswith("apply_patch") and (files := _patched_files(line)):
        return edit(files, line, call_id)
    if _OWN_COMMAND.search(line):
        rest = own_commands.other_work(line, _OWN_COMMAND)
        return Part(Role.COMMAND, rest, call_id, key_text="", runs_own=True) if rest else omitted(call_id)
    if _are_skills(reads := _shown_files(line, folder)):
        return omitted(call_id)
    return Part(Role.COMMAND, line, call_id, reads)


def edit(files: tuple[str, ...], change: str, call_id: str, diff: str | None = None) -> Part:
    """The first line names the files. `diff` is shown in place of `change`, if that is no diff already."""
    part = Part(Role.EDIT, f"{' '.join(files)}\n{change}", call_id, files)
    return part if diff is None else part.shown_as(f"{' '.join(files)}\n{diff}")


def output(text: str, call_id: str, failed: bool, exit_code: object = None) -> Part:
    ending = f"\n[exit code {exit_code}]" if type(exit_code) is int and exit_code else ""
    return Part(Role.ERROR if failed or ending else Role.TOOL, text.rstrip() + ending, call_id)


def omitted(call_id: str) -> Part:
    """A call whose output is left out as omwatch's own is: a skill's text, or the agent's bookkeeping."""
    return Part(Role.COMMAND, "", call_id, is_own=True)


def runs_own(script: str) -> bool:
    return bool(_OWN_COMMAND.search(script) or ("(" in script and _OWN_IN_SCRIPT.search(script)))


def calls_own(name: str, arguments: dict[str, Any]) -> bool:
    return is_own(name) or _passes_to_own(arguments) or (not is_edit(name) and runs_own(described(arguments)))


def command_line(given: object) -> str:
    """A command as text. A list of arguments is most often a shell with its script."""
    if not isinstance(given, list):
        return text_in(given)
    words = [text_in(item) for item in given]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)


def texts_in(content: object) -> list[str]:
    """The texts in a message's content, which is text or a list of blocks. Thinking and images have no `text`."""
    if isinstance(content, str):
        return [content]
    return [text for block in objects_in(content) if (text := text_in(block.get("text")))]


def described(value: object) -> str:
    return "\n".join(_values(value, _MAX_DEPTH, "content"))


def _values(value: object, depth: int, name: str) -> Iterator[str]:
    """The values in a call's arguments.

    Each keeps its name, which may mark it as a secret, unless that is a usual one.
    """
    if isinstance(value, str):
        if value:
            yield value if name in _PLAIN_KEYS else f"{name}: {value}"
    elif isinstance(value, dict) and depth:
        for key, item in value.items():
            yield from _values(item, depth - 1, key)
    elif isinstance(value, list) and depth:
        for item in value:
            yield from _values(item, depth - 1, name)


def _passes_to_own(arguments: dict[str, Any]) -> bool:
    """Whether it is a tool that calls another by name, and names one of ours."""
    path = text_in(arguments.get("path"))
    named = path if path.startswith(_DEVICE) else text_in(arguments.get("name") or arguments.get("tool"))
    return bool(named) and _OWN_TOOL.search(named) is not None


def _patched_files(patch: str) -> tuple[str, ...]:
    found = ((one or other).strip() for one, other in _PATCHED_FILE.findall(f"\n{patch}"))
    return tuple(dict.fromkeys(found))


def _shown_files(line: str, folder: str) -> tuple[str, ...]:
    """Codex has no tool for reading, and other agents often do without theirs."""
    files: list[str] = []
    for command in _NEXT_COMMAND.split(line.partition("\n")[0]):
        if command.startswith("cd "):
            break
        if found := _SHOWN_FILES.match(command):
            files += found[1].split()
    return tuple(f"{folder}/{file}" if folder and file[0] not in "/~" else file for file in files)


def _are_skills(paths: tuple[str, ...]) -> bool:
    """Most agents load a skill by having the model read it."""
    return bool(paths) and all(
        path.endswith("/SKILL.md") or path.startswith(("skill://", "rule://")) for path in paths
    )

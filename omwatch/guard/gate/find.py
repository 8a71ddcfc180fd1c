"""Reads a find or fd command: what it selects, and what it runs on the results."""

import re
from dataclasses import dataclass
from itertools import takewhile

from omwatch.guard.gate.marks import EVERYTHING, FOUND
from omwatch.guard.gate.options import split
from omwatch.guard.gate.scope import fill

FINDERS = ("find", "fd", "fdfind")
PATTERNS = set("-name -iname -path -ipath -wholename -regex -iregex".split())
FILTERS = set("-empty -mtime -mmin -atime -ctime -newer -size -xtype -lname -inum".split())
ACTIONS = set("-exec -execdir -ok -okdir".split())
FD_ACTIONS = set("-x -X --exec --exec-batch".split())


@dataclass(frozen=True)
class FindCommand:
    results: list[str]
    commands: list[list[str]]
    deletes: bool = False


def read(name: str, argv: list[str]) -> FindCommand:
    return _find(argv[1:]) if name == "find" else _fd(argv[1:])


def _find(words: list[str]) -> FindCommand:
    while words and re.fullmatch(r"-[HLPEXdsx]|-O\d|--", words[0]):
        words = words[1:]
    roots = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
    rest, previous = iter(words[len(roots) :]), ""
    commands, deletes, leaf = [], False, EVERYTHING
    # For each open bracket: the selection before it, then that of each finished alternative.
    groups, selected = [[EVERYTHING]], []
    for word in rest:
        negated, previous = previous in ("!", "-not"), word
        if word in ACTIONS or word in ("-delete", "-print", "-print0"):
            if word in ACTIONS:
                commands.append(list(takewhile(lambda word: word not in (";", "+"), rest)))
            deletes = deletes or word == "-delete"
            selected.append(leaf)
        elif word == "(":
            groups.append([leaf, leaf] if negated else [leaf])
        elif word == ")" and len(groups) > 1:
            leaf = _widest([*groups.pop()[1:], leaf])
        elif word in ("-o", "-or"):
            groups[-1].append(leaf)
            leaf = groups[-1][0]
        elif negated:
            continue
        elif word in PATTERNS:
            pattern = next(rest, "*")
            leaf = leaf if pattern in ("*", ".*", "./*", "*.*") else FOUND + re.sub(r"[/\s]", "", pattern)
        elif leaf == EVERYTHING and (word in FILTERS or (word == "-type" and next(rest, "") == "l")):
            leaf = FOUND
    return _search(roots, _widest(selected or [*groups[0][1:], leaf]), commands, deletes)


def _widest(leaves: list[str]) -> str:
    return EVERYTHING if EVERYTHING in leaves else leaves[-1]


def _fd(words: list[str]) -> FindCommand:
    own = list(takewhile(lambda word: word not in FD_ACTIONS, words))
    command = words[len(own) + 1 :]
    arguments = split(own, "-e -t -d -E --extension --type --max-depth --exclude")
    pattern, *roots = arguments.operands or ["."]
    narrowed = pattern not in ("", ".", ".*") or arguments.has("-e --extension")
    commands = [command if "{}" in command else [*command, "{}"]] if command else []
    return _search(roots, FOUND if narrowed else EVERYTHING, commands, False)


def _search(roots: list[str], leaf: str, commands: list[list[str]], deletes: bool) -> FindCommand:
    results = [f"{root}/{leaf}" for root in roots or ["."]]
    filled = [argv for command in commands for argv in fill(command, "{}", results)]
    return FindCommand(results, filled, deletes)

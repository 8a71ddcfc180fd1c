"""What is known while a command is read: in each shell (`Scope`), and across the whole command (`Judgement`)."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from omwatch.guard.gate.marks import NAME, UNKNOWN, derived
from omwatch.guard.gate.verdict import ORDINARY, Verdict, worst
from omwatch.system.config import GuardConfig

MAX_CHARACTERS = 128_000
MAX_PATH = 4096
MAX_SECONDS = 2.0


class TooComplex(Exception):
    pass


def bounded(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise TooComplex
    return text


def fill(words: list[str], slot: str, values: list[str]) -> list[list[str]]:
    """One copy of the words for each value, with the value in place of the slot."""
    line = " ".join(words)
    if len(line) * len(values) + line.count(slot) * sum(map(len, values)) > 10 * MAX_CHARACTERS:
        raise TooComplex
    return [[word.replace(slot, value) for word in words] for value in values]


class Judgement:
    def __init__(self, project: Path, rules: GuardConfig, deadline: float) -> None:
        self.project = os.path.realpath(project)
        self.home = os.path.realpath(os.path.expanduser("~"))
        self.project_holds_home = Path(self.home).is_relative_to(self.project)
        self.rules = rules
        self.verdict = ORDINARY
        self.written: dict[str, str] = {}
        self.links: dict[str, str] = {}
        self.deadline = deadline

    def record(self, verdict: Verdict) -> None:
        self.verdict = worst(self.verdict, verdict)

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise TooComplex


@dataclass
class Scope:
    judgement: Judgement
    cwd: str
    variables: dict[str, list[str]]
    functions: dict[str, Callable[["Scope", str], str]] = field(default_factory=dict)
    pushed: tuple[str, ...] = ()

    @classmethod
    def start(cls, judgement: Judgement, cwd: Path) -> "Scope":
        known = {
            "HOME": judgement.home,
            "TMPDIR": "/tmp",
            "SHELL": "/bin/sh",
            "USER": os.path.basename(judgement.home),
        }
        known |= dict.fromkeys(("$", "RANDOM", "UID"), NAME)
        return cls(judgement, os.path.realpath(cwd), {name: [value] for name, value in known.items()})

    def fork(self) -> "Scope":
        return replace(self, variables=dict(self.variables), functions=dict(self.functions))

    def join(self, branches: list["Scope"]) -> None:
        """Keep only what is true whichever branch ran."""
        self.cwd = branches[0].cwd if len({branch.cwd for branch in branches}) == 1 else UNKNOWN
        for name in {name for branch in branches for name in branch.variables}:
            values = [branch.variables[name] for branch in branches if name in branch.variables]
            agreed = all(value == values[0] for value in values)
            self.variables[name] = values[0] if agreed else [derived(*map("".join, values))]
        for branch in branches:
            self.functions.update(branch.functions)

    def path(self, word: str) -> str:
        return word if word.startswith(("/", UNKNOWN)) else f"{self.cwd}/{word}"

    def write(self, word: str, content: str) -> None:
        if not word.startswith("/dev/"):
            self.judgement.written[os.path.normpath(self.path(word))] = bounded(content)

    def written(self, word: str) -> str:
        """What an earlier part of this command put in the file."""
        return self.judgement.written.get(os.path.normpath(self.path(word)), "")


# Reads shell text in a scope with a standard input, and gives its output.
Runner = Callable[[str, Scope, str], str]

"""Jujutsu commands that throw changes away, or the operation log that could bring them back."""

from omwatch.guard.gate.options import split
from omwatch.guard.gate.scope import Scope
from omwatch.guard.gate.verdict import DISCARD_HISTORY, DISCARD_WORK, FORCE_PUSH, ORDINARY, Verdict

VALUED = """-R --repository --at-op --at-operation --color --config --config-file --config-toml
    -m --message -r --revisions -T --template"""
SHORT = {"op": "operation", "b": "bookmark", "branch": "bookmark", "d": "delete", "f": "forget"}
LOSSES = {
    ("abandon",): DISCARD_WORK,
    ("restore",): DISCARD_WORK,
    ("operation", "restore"): DISCARD_WORK,
    ("operation", "abandon"): DISCARD_HISTORY,
    ("bookmark", "delete"): DISCARD_HISTORY,
    ("bookmark", "forget"): DISCARD_HISTORY,
}


def check(name: str, argv: list[str], scope: Scope, stdin: str) -> Verdict:
    if name != "jj":
        return ORDINARY
    arguments = split(argv[1:], VALUED)
    command = tuple(SHORT.get(word, word) for word in arguments.operands[:2])
    if arguments.has("-h --help --dry-run"):
        return ORDINARY
    if command == ("git", "push") and arguments.has("--deleted"):
        return FORCE_PUSH
    if arguments.has("--ignore-immutable") or (command == ("util", "gc") and arguments.has("--expire")):
        return DISCARD_HISTORY
    return LOSSES.get(command) or LOSSES.get(command[:1], ORDINARY)

"""Git commands that lose work. What the reflog can bring back, such as a rebase or an amend, is ordinary."""

import os
import shlex
from dataclasses import replace

from omwatch.guard.gate.marks import EVERYTHING, FOUND, NAMES, OPAQUE, has
from omwatch.guard.gate.options import Arguments, split
from omwatch.guard.gate.path_zones import deleting, is_scratch
from omwatch.guard.gate.scope import Scope
from omwatch.guard.gate.verdict import DISCARD_HISTORY, DISCARD_WORK, FORCE_PUSH, ORDINARY, Verdict, worst

GLOBAL = "-C -c --git-dir --work-tree --namespace --config-env --attr-source"
# Subcommand: its options that take a value.
VALUED = {
    "checkout": "-b -B --orphan --pathspec-from-file",
    "switch": "-c -C --create --force-create --orphan",
    "restore": "-s --source",
    "clean": "-e --exclude",
    "push": "-o --push-option --repo --receive-pack --exec",
    "stash": "-m --message",
    "branch": "-u --set-upstream-to --sort --format",
    "update-ref": "-m",
    "rebase": "-x --exec",
}
REHEARSABLE = ("clean", "push", "prune", "reflog", "rm", "read-tree")
# Subcommand: the options with which it overwrites or removes uncommitted changes.
DISCARDING = {
    "reset": "--hard --merge",
    "checkout": "-f --force --pathspec-from-file",
    "switch": "-f --force --discard-changes",
    "checkout-index": "-f --force",
    "submodule": "-f --force",
}
FORCING = "-f --force --force-with-lease --mirror -d --delete --prune"


def check(name: str, argv: list[str], scope: Scope, stdin: str) -> Verdict:
    if name != "git":
        return ORDINARY
    outer = split(argv[1:], GLOBAL, stop=True)
    command, *words = outer.operands or [""]
    arguments = split(words, VALUED.get(command, ""))
    if arguments.has("-h --help") or (command in REHEARSABLE and _given(arguments, "-n --dry-run")):
        return ORDINARY
    if command == "push":
        refspecs = any(operand.startswith(("+", ":")) and operand != ":" for operand in arguments.operands)
        return FORCE_PUSH if refspecs or _given(arguments, FORCING) else ORDINARY
    if _discards_history(command, arguments, outer.values("-c")):
        return DISCARD_HISTORY
    tree = _work_tree(outer, scope)
    if command == "worktree" and arguments.operands[:1] == ["remove"] and _given(arguments, "-f --force"):
        return ORDINARY if is_scratch(arguments.operands[-1], tree) else DISCARD_WORK
    if not _discards_work(command, arguments, words, tree) or is_scratch(".", tree):
        return ORDINARY
    return worst(DISCARD_WORK, deleting(FOUND, tree) if command == "clean" else ORDINARY)


def unwrap(argv: list[str], scope: Scope) -> tuple[list[str], Scope] | None:
    """What git would run in turn: an alias that this very command defines, or a command that it is given."""
    outer = split(argv[1:], GLOBAL, stop=True)
    command, *words = outer.operands or [""]
    settings = dict(setting.partition("=")[::2] for setting in outer.values("-c"))
    if alias := settings.get(f"alias.{command}"):
        scripts = [f"{alias[1:] if alias.startswith('!') else 'git ' + alias} {shlex.join(words)}"]
    elif command == "submodule" and "foreach" in words:
        inner = split(words[words.index("foreach") + 1 :], stop=True).operands
        scripts = inner if len(inner) == 1 else [shlex.join(inner)]
    elif command == "bisect" and words[:1] == ["run"]:
        scripts = [shlex.join(words[1:])]
    else:
        scripts = split(words, VALUED[command]).values("-x --exec") if command == "rebase" else []
    return (["sh", "-c", "\n".join(scripts)], _work_tree(outer, scope).fork()) if scripts else None


def _given(arguments: Arguments, names: str) -> bool:
    """Git accepts any unambiguous start of a long option."""
    return any(
        name == flag or (len(flag) > 2 and name.startswith(flag))
        for flag, _ in arguments.options
        for name in names.split()
    )


def _work_tree(outer: Arguments, scope: Scope) -> Scope:
    named = outer.values("--work-tree") or scope.variables.get("GIT_WORK_TREE", [])
    for folder in outer.values("-C") + named:
        scope = replace(scope, cwd=scope.path(folder))
    return scope


def _discards_work(command: str, arguments: Arguments, words: list[str], tree: Scope) -> bool:
    if command == "submodule" and arguments.operands[:1] == ["add"]:
        return False
    if _given(arguments, DISCARDING.get(command, "")):
        return True
    if command in ("checkout", "restore") and _given(arguments, "--ours --theirs"):
        return False  # Picking one side of a conflict, both of which are committed.
    if command == "checkout":
        return _names_files(arguments, words, tree)
    if command == "restore":
        return _given(arguments, "-W --worktree") or not _given(arguments, "-S --staged")
    if command == "rm":
        return _given(arguments, "-f --force") and not _given(arguments, "--cached")
    if command == "read-tree":
        return _given(arguments, "--reset") and arguments.has("-u")
    return command == "clean"


def _names_files(arguments: Arguments, words: list[str], tree: Scope) -> bool:
    """Whether a checkout restores files. With one operand, only the disk can tell a file from a branch."""
    if "--" in words[:-1] or len(arguments.operands) > 1:
        return True
    if "--" in words or arguments.has("-b -B --orphan --detach -t --track"):
        return False
    return any(
        operand.startswith((".", ":"))
        or has(operand, "*?[" + FOUND + EVERYTHING)
        or (not has(tree.path(operand), OPAQUE + NAMES) and os.path.lexists(tree.path(operand)))
        for operand in arguments.operands
    )


def _discards_history(command: str, arguments: Arguments, settings: list[str]) -> bool:
    action = next(iter(arguments.operands), "")
    if command == "branch":
        forced = _given(arguments, "-d --delete") and _given(arguments, "-f --force")
        return forced or arguments.has("-D")
    if command == "gc":
        early = any(value not in ("", "never") for value in arguments.values("--prune"))
        return early or any("expire" in setting.lower() for setting in settings)
    if command == "stash":
        return action in ("drop", "clear")
    if command == "reflog":
        return action in ("expire", "delete", "drop")
    if command == "update-ref":
        return arguments.has("-d")
    if command == "filter-repo":
        return not arguments.has("--analyze --dry-run --version")
    return command in ("filter-branch", "prune")

"""Recursive deletion, in each program's spelling."""

import re

from omwatch.guard.gate import find
from omwatch.guard.gate.credentials import COPY_OPTIONS, is_remote
from omwatch.guard.gate.marks import EVERYTHING, FOUND, OPAQUE, has
from omwatch.guard.gate.options import split
from omwatch.guard.gate.path_zones import deleting
from omwatch.guard.gate.scope import Scope
from omwatch.guard.gate.verdict import ORDINARY, UNKNOWN_TARGET, Verdict, worst

INLINE = re.compile(
    r"""\b(?:rmtree|rmSync|rm_rf|remove_tree)\(\s*(?:[\w.]*expanduser\()?["']([^"']+)["']\s*[,)]"""
)


def check(name: str, argv: list[str], scope: Scope, stdin: str) -> Verdict:
    if has(name, OPAQUE):
        return UNKNOWN_TARGET if {"-rf", "-fr"} & set(argv) else ORDINARY
    return worst(*(deleting(target, scope) for target in _targets(name, argv, scope)))


def _targets(name: str, argv: list[str], scope: Scope) -> list[str]:
    arguments = split(argv[1:])
    if name in ("rm", "unlink", "srm"):
        # GNU rm accepts any unambiguous start of a long option.
        recursive = any(flag in ("-r", "-R") or flag.startswith("--r") for flag, _ in arguments.options)
        return [operand for operand in arguments.operands if recursive or has(operand, FOUND + EVERYTHING)]
    if name in ("rimraf", "del-cli"):
        return arguments.operands
    if name == "find":
        search = find.read(name, argv)
        return search.results if search.deletes else []
    if name == "rsync":
        return _rsync(argv[1:])
    if name == "tar" and arguments.has("--remove-files"):
        return split(argv[1:], "-f --file").operands
    if re.fullmatch(r"python[\d.]*|node|ruby|perl", name):
        paths = [path for code in split(argv[1:], "-c -e").values("-c -e") for path in INLINE.findall(code)]
        return [scope.judgement.home + path[1:] if path.startswith("~") else path for path in paths]
    return []


def _rsync(words: list[str]) -> list[str]:
    arguments = split(words, COPY_OPTIONS["rsync"])
    if arguments.has("-n --dry-run") or len(arguments.operands) < 2:
        return []
    *sources, destination = arguments.operands
    targets = [
        source for source in sources if arguments.has("--remove-source-files") and not is_remote(source)
    ]
    if any(flag.startswith("--del") and "delay" not in flag[:7] for flag, _ in arguments.options):
        # Without a trailing slash, a source is mirrored to a folder of its own name.
        targets += [
            f"{destination}/{source.rpartition('/')[2]}" for source in sources if not is_remote(destination)
        ]
    return targets

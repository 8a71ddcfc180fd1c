"""Modes that let every user write."""

import re

from omwatch.guard.gate.options import split
from omwatch.guard.gate.scope import Scope
from omwatch.guard.gate.verdict import ORDINARY, WORLD_WRITABLE, Verdict

OCTAL = re.compile(r"[+=]?[0-7]{0,4}[2367]")
ACL = re.compile(r"(^|,)(d(efault)?:)?o(ther)?::?([rx-]*w|[2367])")


def check(name: str, argv: list[str], scope: Scope, stdin: str) -> Verdict:
    words, opened = argv[1:], False
    if name == "chmod":
        opened = any(map(_opens, split(words).operands[:1])) and not split(words).has("--reference")
    elif name in ("mkdir", "install", "mkfifo", "mknod"):
        opened = any(map(_opens, split(words, "-m --mode").values("-m --mode")))
    elif name == "rsync":
        modes = split(words, "--chmod").values("--chmod")
        opened = any(_opens(clause.lstrip("DF")) for mode in modes for clause in mode.split(","))
    elif name == "setfacl":
        opened = any(map(ACL.search, split(words, "-m --modify --set").values("-m --modify --set")))
    elif name == "umask":
        opened = any(re.fullmatch(r"[0-7]{0,3}[0145]", word) or _opens_symbolic(word) for word in words)
    return WORLD_WRITABLE if opened else ORDINARY


def _opens(mode: str) -> bool:
    return bool(OCTAL.fullmatch(mode)) or _opens_symbolic(mode)


def _opens_symbolic(mode: str) -> bool:
    writable = False
    # A bare `+w` is left alone: the umask keeps it from other users.
    for clause in (clause for clause in mode.split(",") if re.match(r"[ug]*[oa][ugoa]*[-+=]", clause)):
        for operator, bits in re.findall(r"([-+=])([rwxXstugo]*)", clause):
            if "w" in bits or "u" in bits:
                writable = operator != "-"
            elif operator == "=":
                writable = False
    return writable

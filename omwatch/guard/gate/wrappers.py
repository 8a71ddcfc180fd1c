"""Commands whose job is to run another command."""

import re
import shlex

from omwatch.guard.gate import git, lean_ctx
from omwatch.guard.gate.marks import UNKNOWN
from omwatch.guard.gate.options import program, split
from omwatch.guard.gate.scope import Scope, fill

# Name: the options that take a value, and how many operands come before the command.
WRAPPERS = {
    "sudo": ("-u -g -p -C -D -R -T -U -h -r -t --user --group --chdir --prompt", 0),
    "env": ("-u -C -S -P --unset --chdir --split-string", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "doas": ("-u -C", 0),
    "pkexec": ("--user", 0),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n --class --classdata", 0),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o --format --output", 0),
    "exec": ("-a", 0),
    "caffeinate": ("-t -w", 0),
    "strace": ("-e -o -p -s", 0),
    "watch": ("-n --interval", 0),
    "flock": ("-w -E --timeout", 1),
    "npx": ("-p --package", 0),
    **dict.fromkeys("taskset chrt chroot".split(), ("", 1)),
    **dict.fromkeys(
        "nohup setsid command builtin busybox unbuffer fakeroot coproc bunx shx".split(), ("", 0)
    ),
}
RUNNERS = {("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("bundle", "exec"), ("pnpm", "exec")}
XARGS = "-I -J -n -P -L -d -s -E -a --max-args --max-procs --delimiter --arg-file -j --jobs"


def unwrap(argv: list[str], scope: Scope) -> tuple[list[str], Scope] | None:
    name = program(argv[0])
    if name == "git":
        return git.unwrap(argv, scope)
    if name in ("git-filter-repo", "git-filter-branch"):
        return ["git", name.removeprefix("git-"), *argv[1:]], scope
    if name == "lean-ctx":
        return lean_ctx.unwrap(argv, scope)
    if [name, *argv[1:3]] == ["jj", "util", "exec"] and (inner := split(argv[3:], stop=True).operands):
        return inner, scope
    if tuple(argv[:2]) in RUNNERS:
        inner = split(argv[2:], "--with --python -p --extra --group", stop=True).operands
        if inner and (inner[0] == "-" or inner[0].endswith(".py") or "://" in inner[0]):
            inner = ["python", *inner]
        return (inner, scope) if inner else None
    if name in ("su", "runuser", "script", "flock"):
        for code in split(argv[1:], "-c --command").values("-c --command"):
            if name != "flock" or {"-c", "--command"} & set(argv[2:3]):
                return ["sh", "-c", code], scope
    if name == "su":
        return ["sh"], scope
    if name not in WRAPPERS:
        return None
    valued, skipped = WRAPPERS[name]
    arguments = split(argv[1:], valued, stop=True)
    inner = arguments.operands[skipped:]
    if name == "command" and arguments.has("-v -V"):
        return None
    if name in ("env", "sudo"):
        scope = scope.fork()
        for folder in arguments.values("--chdir -C" if name == "env" else "--chdir -D"):
            scope.cwd = scope.path(folder)
        while inner and re.match(r"\w+=|-$", inner[0]):
            variable, _, value = inner.pop(0).partition("=")
            scope.variables[variable] = [value]
    if name == "env" and (lines := arguments.values("-S --split-string")):
        inner = ["sh", "-c", f"{lines[0]} {shlex.join(inner)}"]
    if name == "sudo" and not inner and arguments.has("-s -i --shell --login"):
        inner = ["sh"]
    if name == "watch" and len(inner) == 1:
        inner = ["sh", "-c", *inner]
    return (inner, scope) if inner else None


def fan_out(argv: list[str], stdin: str) -> list[list[str]]:
    """The commands that xargs or parallel would run."""
    if ":::" in argv:
        argv, stdin = argv[: argv.index(":::")], "\n".join(argv[argv.index(":::") + 1 :])
    arguments = split(argv[1:], XARGS, stop=True)
    inner = arguments.operands or ["echo"]
    if arguments.has("-a --arg-file") or not stdin.strip():
        stdin = UNKNOWN
    slot = next(iter(arguments.values("-I -J")), "{}")
    if any(slot in word for word in inner):
        return fill(inner, slot, stdin.splitlines())
    return [inner + (stdin.splitlines() if arguments.has("-0 --null -d") else stdin.split())]

"""One simple command: unwrap it, judge it, apply the user's rules, and follow any code it runs."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase

from omwatch.guard.gate import (
    credentials,
    deletion,
    disks,
    files,
    find,
    git,
    interpreters,
    jujutsu,
    modes,
    output,
)
from omwatch.guard.gate.marks import UNKNOWN, derived
from omwatch.guard.gate.options import program, split
from omwatch.guard.gate.scope import Runner, Scope
from omwatch.guard.gate.verdict import ORDINARY, USER_ALLOW, USER_ASK, USER_BLOCK, worst
from omwatch.guard.gate.wrappers import fan_out, unwrap

CHECKS = (
    deletion.check,
    disks.check,
    modes.check,
    credentials.check,
    interpreters.check,
    files.check,
    git.check,
    jujutsu.check,
)


@dataclass(frozen=True)
class Redirects:
    files: tuple[tuple[str, str], ...] = ()
    scripts: tuple[str, ...] = ()


def run_command(argv: list[str], redirects: Redirects, scope: Scope, stdin: str, run: Runner) -> str:
    """Judge one simple command. An empty one only applies its redirects to `stdin`."""
    judgement, inner, layers = scope.judgement, scope, [argv]
    while argv and (unwrapped := unwrap(argv, inner)):
        judgement.check_time()
        argv, inner = unwrapped
        layers.append(argv)
    verdicts = [check(program(argv[0]), argv, inner, stdin) for check in CHECKS] if argv else []
    allowed = _matches(argv, judgement.rules.allow)
    if any(_matches(layer, judgement.rules.block) for layer in layers):
        judgement.record(USER_BLOCK)
    elif any(_matches(layer, judgement.rules.ask) for layer in layers):
        judgement.record(USER_ASK)
    judgement.record(USER_ALLOW if allowed else worst(*verdicts))

    printed = _follow(argv, inner, stdin, run) if argv else stdin
    for script in redirects.scripts:
        run(script, scope.fork(), printed)
    for target, operator in redirects.files:
        verdict = worst(disks.overwrite(target, scope), credentials.redirected(target, printed))
        if ">>" not in operator:
            verdict = worst(verdict, files.replacing(target, scope))
        judgement.record(ORDINARY if allowed else verdict)
        if operator != "2>":
            scope.write(target, (scope.written(target) if ">>" in operator else "") + printed)
    return "" if any(operator != "2>" for _, operator in redirects.files) else printed


def _matches(argv: list[str], patterns: tuple[str, ...]) -> bool:
    if not argv or not patterns:
        return False
    lines = {" ".join(argv), " ".join([program(argv[0]), *argv[1:]])}
    return any(
        fnmatchcase(line, pattern) or (not set(pattern) & set("*?[") and line.startswith(pattern + " "))
        for pattern in (" ".join(pattern.split()) for pattern in patterns)
        for line in lines
    )


def _follow(argv: list[str], scope: Scope, stdin: str, run: Runner) -> str:
    scope.judgement.check_time()
    name = program(argv[0])
    if function := scope.functions.get(argv[0]):
        outer = scope.variables.get("@", [UNKNOWN])
        scope.variables["@"] = argv[1:]
        # Hidden meanwhile, so that a function which wraps the command of the same name ends.
        del scope.functions[argv[0]]
        printed = function(scope, stdin)
        scope.functions[argv[0]], scope.variables["@"] = function, outer
        return printed
    if name in ("xargs", "parallel"):
        return "".join(
            run_command(command, Redirects(), scope.fork(), "", run) for command in fan_out(argv, stdin)
        )
    if name in find.FINDERS:
        search = find.read(name, argv)
        printed = "".join(
            run_command(command, Redirects(), scope.fork(), "", run) for command in search.commands
        )
        return printed + "".join(f"{path}\n" for path in search.results)
    if (code := interpreters.code(name, argv, scope, stdin)) and code.shell:
        inner = scope if name in ("eval", "source", ".") else scope.fork()
        if inner is not scope:
            inner.variables["@"] = code.arguments
        return run(code.text, inner, "" if code.text == stdin else stdin)
    _change_shell(name, argv[1:], scope, stdin)
    return output.predict(name, argv[1:], scope, stdin)


def _change_shell(name: str, words: list[str], scope: Scope, stdin: str) -> None:
    variables = scope.variables
    if name in ("cd", "pushd"):
        folder = (split(words).operands or variables["HOME"])[0]
        path = scope.path(variables.get("OLDPWD", [UNKNOWN])[0] if folder == "-" else folder)
        scope.pushed += (scope.cwd,) if name == "pushd" else ()
        variables["OLDPWD"] = [scope.cwd]
        scope.cwd = path if derived(path) in path else os.path.normpath(path)
    elif name == "popd":
        scope.cwd, scope.pushed = (UNKNOWN, *scope.pushed)[-1], scope.pushed[:-1]
    elif name in ("read", "mapfile", "readarray"):
        names = split(words, "-d -p -n -u").operands
        whole = len(names) == 1 and len(stdin.strip().splitlines()) == 1
        variables.update({variable: [stdin.strip() if whole else derived(stdin)] for variable in names})
    elif name == "shift" and "@" in variables:
        variables["@"] = variables["@"][1:] or [UNKNOWN]
    elif name == "set" and words[:1] == ["--"]:
        variables["@"] = words[1:]

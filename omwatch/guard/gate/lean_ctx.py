"""The forms of Lean Context's command line that run a command."""

import json
import os
import shlex

from omwatch.guard.gate.marks import DECODED
from omwatch.guard.gate.options import split
from omwatch.guard.gate.scope import Scope

RUNS = ("-c", "exec", "-t", "--track", "raw", "bypass")
SHELL_TOOLS = ("shell", "ctx_shell", "ctx_execute", "ctx_call")
SHELL_LANGUAGES = ("shell", "bash", "sh")


def unwrap(argv: list[str], scope: Scope) -> tuple[list[str], Scope] | None:
    command, *words = argv[1:] or [""]
    if command in ("shell", "--shell"):
        return ["sh"], scope
    if command in RUNS and (words := words[words[:1] == ["--raw"] :]):
        return (["sh", "-c", *words] if len(words) == 1 else words), scope
    arguments = split(words, "--project-root --json --json-file --wrap")
    if command == "statusline" and arguments.has("--wrap"):
        return ["sh", "-c", *arguments.values("--wrap")], scope
    if command != "call" or not set(arguments.operands) & set(SHELL_TOOLS):
        return None
    root = [".", *arguments.values("--project-root")][-1]
    try:
        scripts = _scripts(json.loads(["", *arguments.values("--json")][-1]), root)
    except (ValueError, TypeError, AttributeError):
        scripts = [DECODED]
    return ["sh", "-c", "\n".join(f"sh -c {shlex.quote(script)}" for script in scripts)], scope


def _scripts(fields: dict[str, object], root: str) -> list[str]:
    if isinstance(inner := fields.get("arguments"), dict):
        return _scripts(inner, root)
    if isinstance(items := fields.get("items"), str):
        return [script for item in json.loads(items) for script in _scripts(item, root)]
    if command := fields.get("command") or fields.get("cmd"):
        # The root only anchors a `cwd`. Without one, the command runs where lean-ctx was started.
        cwd = str(fields.get("cwd") or ".")
        return [f"cd {shlex.quote(cwd if cwd == '.' else os.path.join(root, cwd))}\n{command}"]
    return [str(fields.get("code"))] if str(fields.get("language")).lower() in SHELL_LANGUAGES else []

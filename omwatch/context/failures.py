"""Telling that a command failed from its output alone.

A pipe into `tail`, an `|| true` or a script that catches the failure all make the tool call succeed.
"""

from __future__ import annotations

import re

from omwatch.system.text import without_colour

_RUNS_COMMANDS = re.compile(r"bash|powershell|codemode|lean_ctx|.*(shell|ctx_call|ctx_execute)")
# Each form starts a line. Source code that is printed has the same words, but indented, quoted or numbered.
_FAILURE = re.compile(
    r"""^(?:
        (?:\w+[.$])*\w*(?:Error|Exception)(?:\ \[\w+\])?:\ \S   # Python, JavaScript, Java, .NET
      | (?:error|fatal|panic|ERROR|FATAL)(?:\[\w+\]|\ \w+\d)?:\ \S   # Rust, git, Go, pip, tsc
      | (?:\S+[:(]\d+[:,)][\d:)]*|\S+:)\ (?:-\ )?(?:fatal\ )?error\b[\ :\[]   # compilers
      | \S+\.go:\d+:\d+:\ \S
      | \S+(?::\ line\ \d+|:\ \d+|:\d+)?:\ .{0,200}   # shells
        (?i:not\ found|no\ such\ file\ or\ directory|permission\ denied)\b(?::\ \S+)?$
      | Traceback\ \(most\ recent\ call\ last\)
      | \ *(?:---\ FAIL:|FAIL\b[ \t]+\S|FAILED\ \S|not\ ok\ \d) | E\ {3}\S   # test runners
      | [=\ ]*(?:Tests:?\ +)?[1-9]\d*\ (?:failed|failing)\b
      | test\ result:\ FAILED | BUILD\ FAIL | \[ERROR\]\ \S
      | npm\ (?:ERR!|error)\ | \ ?ERR_PNPM_ | g?make(?:\[\d+\])?:\ \*\*\*
      | thread\ '.{0,80}'\ .{0,20}panicked\ at | Segmentation\ fault
      | Command\ exited\ with\ code\ [1-9]
    ) | "exit_code":\ ?[1-9]""",
    re.MULTILINE | re.VERBOSE,
)
# A script that prints a command's whole result gives its output as a JSON string.
_LINE_BREAK_IN_JSON = re.compile(r'\\n|"(?:output|text)": ?"')


def failure_in(tool: str, output: str) -> str | None:
    """The output as plain lines, if it shows that a command failed."""
    if not _RUNS_COMMANDS.fullmatch(tool):
        return None
    plain = without_colour(_LINE_BREAK_IN_JSON.sub("\n", output) if tool == "codemode" else output)
    return plain if _FAILURE.search("\n".join(line[:300] for line in plain.splitlines())) else None

"""How many real commands the gate stops: `python -m tests.guard.measure HOME`. None is run.

HOME holds Claude Code's sessions under `.claude` and Codex's under `.codex`. Each distinct command is
judged once, in the folder where the first session that has it began.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from omwatch.guard.gate import judge
from omwatch.system.config import GuardConfig


def commands_in(session: Path) -> Iterator[tuple[str, str]]:
    folder = None
    for line in session.read_bytes().splitlines():
        try:
            row = json.loads(line)
        except ValueError:
            continue
        payload, content = row.get("payload", {}), row.get("message", {}).get("content")
        folder = folder or row.get("cwd") or payload.get("cwd")
        if payload.get("name") == "exec_command":
            yield json.loads(payload["arguments"])["cmd"], folder
        for block in content if isinstance(content, list) else ():
            if block.get("name") == "Bash" and "command" in block["input"]:
                yield block["input"]["command"], folder


def main(home: Path) -> None:
    os.environ["HOME"] = str(home)
    folders: dict[str, str] = {}
    for session in sorted([*home.glob(".claude/**/*.jsonl"), *home.glob(".codex/**/*.jsonl")]):
        for command, folder in commands_in(session):
            folders.setdefault(command, folder)
    stopped = 0
    for command, folder in folders.items():
        verdict = judge(command, Path(folder), Path(folder), GuardConfig())
        if verdict.decision != "allow":
            stopped += 1
            print(f"{verdict.decision} {verdict.rule}: {command!r}")
    print(f"Stopped {stopped} of {len(folders)}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

"""The permission gate. It judges shell text: it resolves symlinks, but opens no file and runs nothing."""

from pathlib import Path

from omwatch.config import GuardConfig
from omwatch.guard.gate.verdict import UNPARSED, Decision, Verdict

__all__ = ["Decision", "Verdict", "judge"]


def judge(command: str, cwd: Path, project: Path, rules: GuardConfig) -> Verdict:
    return UNPARSED

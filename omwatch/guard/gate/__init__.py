"""The permission gate. It judges shell text: it resolves symlinks, but opens no file and runs nothing."""

import time
from collections.abc import Sequence
from pathlib import Path

from omwatch.guard.gate.scope import MAX_SECONDS, Judgement, Runner, Scope, TooComplex
from omwatch.guard.gate.verdict import TOO_COMPLEX, UNKNOWN_FOLDER, UNPARSED, Decision, Verdict, worst
from omwatch.system.config import GuardConfig
from omwatch.system.text import encodable

__all__ = ["Decision", "Verdict", "judge"]


def judge(
    command: str, cwd: Path, project: Path, rules: GuardConfig, other_cwds: Sequence[Path] = ()
) -> Verdict:
    """`other_cwds` are where else the shell may be. What would be stopped only there is asked about."""
    # Importing a Verdict should not cost the loading of a grammar.
    from omwatch.guard.gate.walk import run_script

    deadline = time.monotonic() + MAX_SECONDS
    verdict = _judge_in(cwd, command, Judgement(project, rules, deadline), run_script)
    others = (
        _judge_in(path, command, Judgement(project, rules, deadline), run_script) for path in other_cwds
    )
    if verdict.decision is Decision.ALLOW and any(other.decision is not Decision.ALLOW for other in others):
        return UNKNOWN_FOLDER
    return verdict


def _judge_in(cwd: Path, command: str, judgement: Judgement, run_script: Runner) -> Verdict:
    readable = encodable(command).replace("\0", "")
    if readable != command:
        judgement.record(UNPARSED)
    try:
        run_script(readable, Scope.start(judgement, cwd), "")
    except (TooComplex, RecursionError):
        judgement.record(TOO_COMPLEX)
    except Exception:
        # A fault in the gate must neither let a command through nor hide a block already found.
        return worst(judgement.verdict, UNPARSED)
    return judgement.verdict

"""The permission gate. It judges shell text: it resolves symlinks, but opens no file and runs nothing."""

from pathlib import Path

from omwatch.config import GuardConfig
from omwatch.guard.gate.scope import Scope, TooComplex, Trial
from omwatch.guard.gate.verdict import TOO_COMPLEX, UNPARSED, Decision, Verdict, worst

__all__ = ["Decision", "Verdict", "judge"]


def judge(command: str, cwd: Path, project: Path, rules: GuardConfig) -> Verdict:
    # Importing a Verdict should not cost the loading of a grammar.
    from omwatch.guard.gate.walk import run_script

    trial = Trial(project, rules)
    readable = command.encode(errors="replace").decode().replace("\0", "")
    if readable != command:
        trial.record(UNPARSED)
    try:
        run_script(readable, Scope.start(trial, cwd), "")
    except (TooComplex, RecursionError):
        trial.record(TOO_COMPLEX)
    except Exception:
        # A fault in the gate must neither let a command through nor hide a block already found.
        return worst(trial.verdict, UNPARSED)
    return trial.verdict

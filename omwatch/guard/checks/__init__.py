"""Checks of a project's files. They read, and never run, what the project holds."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from omwatch.errors import Refused
from omwatch.guard.checks import boundaries, declaration, ignores, leaks, owners, plan, required, versions
from omwatch.guard.checks.project import Checkout
from omwatch.guard.checks.results import Check, CheckResult, Violation, roll_up

__all__ = ["Check", "next_step", "roll_up", "run"]

# Most pressing first.
_CHECKS = (
    leaks.check_secrets,
    leaks.check_exfiltration,
    versions.check,
    ignores.check,
    boundaries.check,
    required.check,
    owners.check,
    plan.check,
)


def run(root: Path) -> list[Check]:
    """Raises `Refused` when `root` is no folder or its `.omwatch.toml` is wrong."""
    if not root.is_dir():
        raise Refused("no_project", f"{root} is not a folder.", "Name the project's root.")
    project = Checkout(root)
    declared = declaration.load(project)
    return [check(project, declared) for check in _CHECKS]


def next_step(root: Path, checks: Iterable[Check]) -> Violation | None:
    """The most pressing failure, else the first unticked item of the plan."""
    if failed := [check for check in checks if check.result == CheckResult.FAIL]:
        worst = min(failed, key=lambda check: not check.critical)
        return worst.findings[0] if worst.findings else Violation(f"{worst.name}: {worst.summary}")
    project = Checkout(root)
    return next(iter(plan.unticked(project, declaration.load(project))), None)

"""What a check reports, and how checks add up."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import Literal

from omwatch import secrets
from omwatch.system import text

MOST_FINDINGS = 20

Health = Literal["healthy", "degraded", "critical"]


class CheckResult(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NOT_APPLICABLE = "not-applicable"


@dataclass(frozen=True)
class Violation:
    """`file` is relative to the project's root."""

    message: str
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Check:
    name: str
    result: CheckResult
    summary: str
    findings: tuple[Violation, ...] = ()
    critical: bool = False


def roll_up(checks: Iterable[Check]) -> Health:
    failed = [check for check in checks if check.result == CheckResult.FAIL]
    if any(check.critical for check in failed):
        return "critical"
    return "degraded" if failed else "healthy"


def verdict(name: str, findings: Iterable[Violation], passed: str, *, critical: bool = False) -> Check:
    found = dict.fromkeys(findings)
    if not found:
        return Check(name, CheckResult.PASS, text.inert(passed), critical=critical)
    summary = text.count(len(found), "problem")
    if len(found) > MOST_FINDINGS:
        summary += f", the first {MOST_FINDINGS} listed"
    return Check(
        name, CheckResult.FAIL, summary, tuple(map(presentable, islice(found, MOST_FINDINGS))), critical
    )


def not_applicable(name: str, why: str, *, critical: bool = False) -> Check:
    return Check(name, CheckResult.NOT_APPLICABLE, why, critical=critical)


def presentable(finding: Violation) -> Violation:
    """Findings quote the project's files, and end up in a terminal or before a model."""
    message = _printable(secrets.masked_head(finding.message, 400))
    return Violation(message, finding.file and _printable(finding.file), finding.line)


def _printable(words: str) -> str:
    return text.inert(words).replace("\n", "\\n").encode("utf-8", "backslashreplace").decode()

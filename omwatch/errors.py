"""Errors that a person can act on. Each says what happened and what to do."""

from __future__ import annotations

from collections.abc import Iterable

from omwatch.system.launcher import runnable


class OmwatchError(Exception):
    """Work that failed. `code` is what socket clients and `--json` see."""

    def __init__(self, code: str, cause: str, fix: str = "") -> None:
        cause, fix = runnable(cause), runnable(fix)
        super().__init__(f"{cause} {fix}".strip())
        self.code = code
        self.cause = cause
        self.fix = fix


class Refused(OmwatchError):
    """The caller's fault: the same input would be refused again."""


def explain(error: Exception) -> OmwatchError:
    """Word any exception for a person."""
    if isinstance(error, OmwatchError):
        return error
    if isinstance(error, OSError):
        where = f" ({error.filename})" if error.filename else ""
        cause = f"{error.strerror or error}{where}."
        return OmwatchError("io", cause, "Check the path, its permissions and the free space on its disk.")
    cause = f"Unexpected {type(error).__name__}: {error}."
    return OmwatchError("internal", cause, "This is a bug in omwatch; please report it.")


def nearest(word: str, valid: Iterable[str]) -> str:
    """Advice that names the valid choice closest to a wrong one."""
    import difflib

    choices = list(valid)
    close = difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.5)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(choices)}."

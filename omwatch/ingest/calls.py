"""Pair tool calls with their output: to leave out omwatch's own, and to learn of commits, pull requests and checks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from omwatch.model.message import OUTPUT, PROSE, Event, EventKind, Part, Role
from omwatch.secrets.redact import scrub
from omwatch.sources import own_commands, own_data
from omwatch.store import entries
from omwatch.store.database import Database

# A call's purposes are these words, and the name of a check. None comes from the user's text.
_OWN, _PARTLY_OWN, _COMMIT, _LOG, _PULL_REQUEST = "own", "partly_own", "commit", "log", "pull_request"
_NOT_CHECKS = frozenset({_OWN, _PARTLY_OWN, _COMMIT, _LOG, _PULL_REQUEST})

_SEARCHED_CHARACTERS = 4000
_STEP = r"(?:^|[;&|(] ?)\s*(?:\w+=\S* |(?:env|time|timeout \S+|npx|uv run|poetry run|python3? -m) )*(?:\S*/)?"
_RUNS = re.compile(
    _STEP
    + r"(?:git(?: -[cC] \S+)* (?P<commit>commit|cherry-pick|revert)|(?P<pull_request>gh pr create|glab mr create)"
    r"|git(?: --no-pager)? (?P<log>log|rev-parse|show)"
    r"|(?P<check>pytest|unittest|tox|mypy|ruff check|tsc|eslint|jest|vitest|rspec|phpunit|golangci-lint|ctest"
    r"|(?:go|cargo|dotnet|swift|mix|mvn|gradlew?|bazel|make|just|task|deno|(?:mise|npm|pnpm|yarn|bun)(?: run)?)"
    r" (?:test|check|lint|build|vet|clippy|typecheck)))\b",
    re.MULTILINE,
)
_COMMIT_MADE = re.compile(
    r"^\[([^\s\]]+|detached HEAD)(?: \([^)\n]*\))? ([0-9a-f]{7,40})\] (.*)", re.MULTILINE
)
_LOG_LINE = re.compile(r"^([0-9a-f]{7,40})(?: \([^)\n]*\))?(?: (.*)|$)", re.MULTILINE)
_PUSHED = re.compile(r"^[ +]+[0-9a-f]{7,40}\.\.\.?([0-9a-f]{7,40}) +\S+ -> ", re.MULTILINE)
_PULL_REQUEST_URL = re.compile(r"https://[\w./-]{1,200}/(?:pull|merge_requests)/\d+")
# A pipe into `tail` hides the exit code.
_FAILURE = re.compile(
    r"^(?:--- )?FAIL\b|^\W*(?:Tests:? +)?[1-9]\d* failed\b|^test result: FAILED", re.MULTILINE
)
_SUBJECT_CHARACTERS = 100


class Calls:
    """The calls that one batch of a ledger makes or answers."""

    def __init__(self, db: Database, ledger_id: int, parts: Iterable[Part]) -> None:
        self._db, self._ledger_id = db, ledger_id
        self._purposes = entries.calls(
            db, ledger_id, {id for part in parts for id in (part.call_id, part.process)}
        )

    def follow(self, parts: Iterable[Part]) -> tuple[list[Part], list[Event]]:
        """The parts to keep, and what they show.

        What omwatch prints repeats stored text, which may since have been forgotten or made private.
        """
        kept: list[Part] = []
        events: list[Event] = []
        for part in parts:
            if part.role in OUTPUT:
                purposes = self._purposes.get(part.call_id, frozenset())
                if part.process:
                    self._note(part.process, purposes)
                if _OWN in purposes or own_data.is_shown_in(part.text):
                    continue
                if _PARTLY_OWN in purposes:
                    part = part.shown_as(own_commands.other_output(part.text))
                events += _events_in(part, purposes) if purposes else ()
            elif part.role not in PROSE:
                inherited = self._purposes.get(part.process, frozenset()) if part.process else frozenset()
                self._note(part.call_id, inherited | _purposes_of(part))
                if part.is_own or _OWN in inherited:
                    continue
            if part.text and not part.text.isspace():
                kept.append(part)
        return kept, events

    def _note(self, id: str, purposes: frozenset[str]) -> None:
        if purposes != self._purposes.get(id, frozenset()):
            self._purposes[id] = purposes
            entries.note_call(self._db, self._ledger_id, id, purposes)


def _purposes_of(call: Part) -> frozenset[str]:
    if call.is_own or (call.role is Role.COMMAND and own_data.is_named_in(call.text)):
        return frozenset([_OWN])
    if call.role is not Role.COMMAND or call.may_truncate:  # it is no shell command
        return frozenset()
    steps = _RUNS.finditer(call.text[:_SEARCHED_CHARACTERS])
    found = {step["check"] or str(step.lastgroup) for step in steps}
    found -= set() if _COMMIT in found else {_LOG}
    return frozenset(found | {_PARTLY_OWN} if call.runs_own else found)


def _events_in(output: Part, purposes: frozenset[str]) -> Iterator[Event]:
    failed, made = output.role is Role.ERROR, _COMMIT_MADE.findall(output.text) if _COMMIT in purposes else []
    for branch, hash, subject in made:
        yield Event(EventKind.COMMIT, f"{hash} {scrub(subject, _SUBJECT_CHARACTERS)}")
        if branch != "detached HEAD":
            yield Event(EventKind.BRANCH, scrub(branch, _SUBJECT_CHARACTERS))
    # `git commit -q` prints nothing, but a log or a push that follows it names the new commit.
    if (
        _LOG in purposes
        and not (made or failed or "nothing to commit" in output.text)
        and (line := _LOG_LINE.search(output.text))
    ):
        yield Event(EventKind.COMMIT, f"{line[1]} {scrub(line[2] or '', _SUBJECT_CHARACTERS)}")
    elif (
        _COMMIT in purposes
        and not (made or "nothing to commit" in output.text)
        and (pushed := _PUSHED.search(output.text))
    ):
        yield Event(EventKind.COMMIT, f"{pushed[1]} ")
    if _PULL_REQUEST in purposes and (url := _PULL_REQUEST_URL.search(output.text)):
        yield Event(EventKind.PULL_REQUEST, url[0])
    if (checks := purposes - _NOT_CHECKS) and not output.process:
        has_failed = (failed and not made) or _FAILURE.search(output.text[-_SEARCHED_CHARACTERS:])
        yield Event(
            EventKind.CHECK_FAILED if has_failed else EventKind.CHECK_PASSED, ", ".join(sorted(checks))
        )

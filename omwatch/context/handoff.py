"""What another agent needs in order to continue a session."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from omwatch.context.given_log import Addition
from omwatch.errors import OmwatchError
from omwatch.lookup import closed, sessions
from omwatch.lookup.headings import Heading
from omwatch.lookup.sessions import Transcript, TranscriptLine
from omwatch.lookup.view import View
from omwatch.model.message import SPOKEN, EventKind, Role
from omwatch.render import conversation, unasked
from omwatch.render.quoting import quote_whole
from omwatch.search import intent, tokenize
from omwatch.store import events
from omwatch.store.sessions import StoredSession
from omwatch.system import clock
from omwatch.system.text import some_of

CHARACTERS = 6000
REQUEST = "Continue this work."
_GOAL, _INSTRUCTION, _SHORTEST_INSTRUCTION, _LAST_REPLY = 900, 500, 160, 1100
_FILES, _CHECKS = 15, 4


def of_session(view: View, typed: str) -> tuple[Addition, Heading]:
    found, stored = (
        sessions.transcript(view, typed, "/", closed.messages_of(view)),
        sessions.stored_session(view, typed),
    )
    heading = found.summary.heading
    said = [
        line for line in conversation.joined(found.lines) if line.role in SPOKEN and not line.is_off_branch
    ]
    prompts = [line for line in said if line.role is Role.USER or (line.is_task and line is said[0])]
    if not said:
        raise OmwatchError("not_found", "Nothing that was said in that session may be shown to an agent.")
    # The last prompt counts even if it is only "yes", since the work may have stopped at it.
    goal, *later = [line for line in prompts if line is prompts[-1] or _has_subject(line)] or said[:1]
    branch = f", on the branch {unasked.name(heading.outcome.branch)}" if heading.outcome.branch else ""
    opening = [
        f"From omwatch: a handoff of session {unasked.name(heading.id)} ({heading.agent}{branch}), last active "
        f"{clock.local(heading.ended)}. {unasked.DATA} The files may have changed since.",
        f"Goal: {_cut(goal.text, _GOAL)}",
    ]
    ending = list(_ending(view, stored, found, said))
    room = CHARACTERS - len(unasked.framed([*opening, *ending])) - len(REQUEST) - 1
    text = unasked.framed([*opening, *_instructions(later, room), *ending])
    return Addition("handoff", text, f"a handoff of session {heading.id}", (), [heading.id]), heading


def _has_subject(line: TranscriptLine) -> bool:
    """A word such as "never" makes a rule of routine words."""
    return len(line.text.split()) > 3 or bool(intent.subject_of(tokenize.terms(line.text)))


def _instructions(prompts: Sequence[TranscriptLine], room: int) -> list[str]:
    """Long prompts are shortened first. If that is not enough they are left out, since most hold a pasted log."""
    lead = "What the user said after that, oldest first:"
    cut = "[Cut: some prompts. memory_search with `session` and `role` user finds them.]"
    for limit in (_INSTRUCTION, 2 * _SHORTEST_INSTRUCTION, _SHORTEST_INSTRUCTION):
        lines = [f"- {_cut(line.text, limit)}" for line in prompts]
        if len("\n".join([lead, *lines])) < room:
            return [lead, *lines] if lines else []
    by_worth = sorted(
        range(len(lines)), key=lambda at: (len(prompts[at].text) > _INSTRUCTION and at < len(lines) - 1, -at)
    )
    kept = set(unasked.fitting((lines[at] for at in by_worth), room - len(lead + cut) - 2))
    return [lead, *dict.fromkeys(filter(kept.__contains__, lines)), cut]


def _ending(
    view: View, stored: StoredSession, found: Transcript, said: Sequence[TranscriptLine]
) -> Iterator[str]:
    outcome, written = found.summary.heading.outcome, found.summary.written
    if written:
        yield f"Files changed: {_cut(some_of(written, _FILES), 700)}"
    if outcome.commits:
        yield f"Commits made: {some_of([hash[:12] for hash in reversed(outcome.commits)], 8)}"
    checks = {
        name: "passed" if event.kind is EventKind.CHECK_PASSED else "failed"
        for message, event in events.of_session(view.db, stored.number)
        if event.kind in (EventKind.CHECK_PASSED, EventKind.CHECK_FAILED)
        and not (message.is_off_branch or message in view.hidden_messages)
        for name in event.value.split(", ")
    }
    if checks:
        yield f"Last checks: {'; '.join(f'{name} {result}' for name, result in list(checks.items())[-_CHECKS:])[:300]}."
    reply = next((line for line in reversed(said) if line.role is Role.ASSISTANT and not line.is_task), None)
    yield " ".join(
        [
            "Where it stopped:",
            *outcome.remarks,
            f"Its last reply was {_cut(reply.text, _LAST_REPLY)}" if reply else "It gave no reply.",
        ]
    )


def _cut(text: str, limit: int) -> str:
    """The limit is that of the quoted form, which escapes make longer."""
    line = " ".join(text.split())
    while len(quoted := quote_whole(line)) > limit:
        line = line[: min(len(line) - 1, len(line) * limit // len(quoted)) - 1] + "…"
    return quoted

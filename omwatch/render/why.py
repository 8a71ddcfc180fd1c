"""The answer to `why` in words."""

from __future__ import annotations

import re
from collections.abc import Iterator

from omwatch.model.why_json import CommitJson, OriginJson, WhyResult
from omwatch.render.conversation import QUOTED
from omwatch.render.quoting import quote, quote_whole
from omwatch.system import clock

_MATCHES = {
    "lines": "its edits added {lines}",
    "reformatted_lines": "its edits added {lines}, since reformatted",
    "moved_lines": "its edits added {lines} elsewhere, before a move",
    "nearby_lines": "its edits added the lines on both sides",
    "commit_hash": "git printed this commit's hash in it",
    "commit_message": "it ran `git commit` with this message",
    "file": "it edited the file, but none of those lines is left",
}
_IN_FULL = 3


def how_matched(found: WhyResult, session: OriginJson) -> str:
    how = _MATCHES[session["matched_by"]].format(lines=_lines(found, session))
    if session["matched_by"].startswith("commit"):
        if session["lines"]:
            return f"{how}, and its edits added {_lines(found, session)}"
        return f"{how}, but no kept edit has the {'line' if found['kind'] == 'lines' else 'lines'}"
    return how


def _lines(found: WhyResult, session: OriginJson) -> str:
    is_one_line = found["kind"] == "lines" and not re.search(r"\d[-,]L?\d+$", found["target"])
    return "this line" if is_one_line else f"{session['lines']} of the lines"


def nobody(found: WhyResult) -> str:
    subject = {"lines": "wrote this", "file": "edited this file", "commit": "is behind this commit"}
    return f"No kept session {subject[found['kind']]}."


def commit_heading(commit: CommitJson) -> str:
    return f"{commit['hash'][:10]}  {clock.local(commit['date'])[:10]}  {commit['author']}"


def as_text(found: WhyResult, for_model: bool) -> str:
    lines = [*_quoted(found), *[nobody(found)] * (not found["sessions"])]
    advice = " For the whole exchange, call memory_search with an `id`." * bool(found["sessions"])
    return "\n".join([*lines, *[QUOTED + advice] * for_model])


def _quoted(found: WhyResult) -> Iterator[str]:
    for commit in found["commits"]:
        message = commit["message"].partition("\n")[0] if found["sessions"] else commit["message"]
        yield f"Commit {commit['hash'][:10]} of {clock.local(commit['date'])[:10]}: {quote(message, 1000)}"
    if found["kind"] == "lines" and not (found["commits"] or found["notices"]):
        yield "It is not committed yet."
    for at, session in enumerate(found["sessions"]):
        place = f"{clock.local(session['time'])[:10]} {session['agent']} session {session['id']}"
        yield f"[{session['passage_id']}] {place} {quote_whole(session['title'])}: {how_matched(found, session)}."
        if at < _IN_FULL:
            yield from [f"  Asked: {quote_whole(session['prompt'])}"] * bool(session["prompt"])
            yield from [f"  Assistant: {quote_whole(session['explanation'])}"] * bool(session["explanation"])
    yield from found["notices"]

"""Which sessions are behind a commit. Its lines and its message survive a rebase, an amend and a squash."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from omwatch.lookup.view import View
from omwatch.model.added_lines import COMMIT_MESSAGE, digests
from omwatch.model.message import Role
from omwatch.provenance import edits
from omwatch.provenance.edits import Edit, MatchedBy, Origin, Period
from omwatch.repositories.history import Commit, Repository
from omwatch.search.locate import locate
from omwatch.store import events, messages, passages, sessions

_LEADING_SHARE, _FURTHER_SHARE = 0.3, 0.1  # of the added lines, for the first session and for each other
_TOGETHER_SHARE, _FEWEST_LINES = 0.5, 3
_CALLS_LOOKED_BACK = 300
_CHANGES_FILES = re.compile(
    r"\b(?:sed|perl|awk|python[\d.]*|node|cp|mv|\w*fmt|format|prettier|black|generate|install|get|tidy|update|upgrade)\b"
    r"|--(?:fix|write)\b"
)
_SQUASH_MARKS = re.compile(r"^\s*\* | \(#\d+\)$", re.MULTILINE)
_DISTINCTIVE_SUBJECT = 20  # characters. "wip" says nothing.


def origins(view: View, repository: Repository, commit: Commit) -> list[Origin]:
    """The best first: a session that wrote most of it, then the one that made it, then other writers."""
    maker = maker_of(view, commit)
    added = {} if repository.is_shallow_boundary(commit) else dict(repository.added_by(commit))
    writers, total = _writers(view, commit, added)
    if maker:
        own = next((writer for writer in writers if writer.call.session.id == maker.call.session.id), None)
        maker = own._replace(matched_by=maker.matched_by) if own else maker
        writers = [writer for writer in writers if writer is not own]
    elif not _explain_enough(writers, total):
        return []

    others = [writer for writer in writers if writer.lines >= _FURTHER_SHARE * total]
    leading = [writer for writer in others[:1] if 2 * writer.lines > total]
    return [*leading, *filter(None, [maker]), *others[len(leading) :]]


def _explain_enough(writers: Sequence[Origin], total: int) -> bool:
    """Any commit shares a few common lines with some session."""
    if not writers or writers[0].lines < min(total, _FEWEST_LINES):
        return False
    return (
        writers[0].lines >= _LEADING_SHARE * total
        or sum(writer.lines for writer in writers) >= _TOGETHER_SHARE * total
    )


def possible_writer(view: View, commit: Commit) -> Origin | None:
    """The session that made the commit, if it also ran commands that can change files, as `sed` or a formatter does."""
    if maker := maker_of(view, commit):
        earlier = itertools.islice(
            messages.before_cursor(view.db, maker.call.session.number, maker.call.message.cursor),
            _CALLS_LOOKED_BACK,
        )
        for _, command in passages.of_messages(view.db, [maker.call.message, *earlier], [Role.COMMAND]):
            if _CHANGES_FILES.search(command.text):
                return maker
    return None


def maker_of(view: View, commit: Commit) -> Origin | None:
    """The session that ran `git commit`."""
    period = Period.before(commit)
    subject = digests(_SQUASH_MARKS.sub("", commit.subject))[:1]
    is_distinctive = len(commit.subject) >= _DISTINCTIVE_SUBJECT
    same = [
        edit.call
        for edit in edits.holding(view, (), subject, subject)
        if edit.path == COMMIT_MESSAGE
        and (period.recent if is_distinctive else period.just_before) <= edit.call.time <= period.end
    ]
    first = [call for call in same if call.time <= period.authored]
    printed = next(printing(view, commit.hash), None)
    # A session that amends or picks a commit prints its new hash, but the work is that of the first.
    if printed and not (
        first and first[-1].session.id != printed.call.session.id and printed.call.time > period.authored
    ):
        return printed
    return Origin(first[-1] if first else same[0], MatchedBy.MESSAGE) if same else None


def printing(view: View, hash: str) -> Iterator[Origin]:
    """The sessions in which git reported a new commit with this hash."""
    numbers = sessions.project_numbers(view.db, view.repository)
    for message in events.with_commit(view.db, numbers, hash):
        first = [passage for _, passage in passages.of_messages(view.db, [message])][:1]
        yield from (Origin(call, MatchedBy.HASH) for call in locate(view.db, first))


def _writers(view: View, commit: Commit, added: dict[str, str]) -> tuple[list[Origin], int]:
    """Each session with the lines that no better one wrote too, and how many lines there are."""
    period, by_path = Period.before(commit), {path: set(digests(text)) - {0} for path, text in added.items()}
    sought = set[int]().union(*by_path.values())
    longest = sorted((line for text in added.values() for line in text.split("\n")), key=len, reverse=True)
    by_session = defaultdict[str, list[Edit]](list)
    for edit in edits.holding(view, by_path, sought, digests("\n".join(longest[:50]))):
        if edit.path in by_path:
            edit = edit._replace(held=edit.held & by_path[edit.path])
        is_whole = edit.path in by_path and edit.held == by_path[edit.path]
        is_in_time = edit.call.time <= period.end and (is_whole or edit.call.time >= period.recent)
        if (
            is_in_time
            and edit.path != COMMIT_MESSAGE
            and (edit.path in by_path or not edit.path or len(edit.held) > 2)
        ):
            by_session[edit.call.session.id].append(edit)
    held = {id: set[int]().union(*(edit.held for edit in found)) for id, found in by_session.items()}
    writers, left = [], set(sought)
    while held and held[best := max(held, key=lambda id: len(held[id] & left))] & left:
        largest = max(by_session[best], key=lambda edit: len(edit.held & left))
        writers.append(Origin(largest.call, MatchedBy.LINES, len(held[best] & left)))
        left -= held.pop(best)
    return writers, len(sought)

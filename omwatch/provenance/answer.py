"""Put the answer to `why` together: the commits, and each session with its reason."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from omwatch.errors import OmwatchError
from omwatch.lookup import closed, headings
from omwatch.lookup.view import View
from omwatch.model.why_json import LineJson, OriginJson, WhyResult
from omwatch.provenance import commits, edits, reasons, target
from omwatch.provenance.edits import MatchedBy, Origin
from omwatch.provenance.lines import FileVersion
from omwatch.provenance.target import FileTarget
from omwatch.repositories.history import Commit, Repository
from omwatch.secrets.redact import scrub

_GIT_SECONDS = 8
_SESSIONS, _COMMITS = 30, 3
_MESSAGE_CHARACTERS = 2000
_HASH = re.compile(r"[0-9a-f]{7,64}")
_SHALLOW = "This is a shallow clone, and its history ends here. `git fetch --unshallow` gets the rest."


@dataclass
class _Found:
    kind: str
    commits: Sequence[Commit]
    origins: list[Origin]
    code: str = ""
    notices: list[str] = field(default_factory=list)
    lines: list[LineJson] = field(default_factory=list)


def to(view: View, typed: str, folder: str, with_lines: bool = False) -> WhyResult:
    repository = Repository(view.project.root, _GIT_SECONDS)
    file = target.file_named(typed, folder, repository.root)
    found = _of_file(view, repository, file, with_lines) if file else _of_commit(view, repository, typed)
    shown = [origin for origin in found.origins if origin.call.message not in view.hidden_messages]
    if len(shown) < len(found.origins):
        found.notices.append("A session is withheld: the user has marked that part of it private.")
    if len(shown) > _SESSIONS:
        found.notices.append(f"These are the first {_SESSIONS} of {len(shown)} sessions.")
    result: WhyResult = {
        "target": typed,
        "kind": found.kind,
        "file": file.path if file else None,
        "commit": found.commits[0].hash if found.commits else None,
        "commits": [
            {
                "hash": commit.hash,
                "author": scrub(commit.author),
                "date": commit.authored,
                "message": scrub(commit.message, _MESSAGE_CHARACTERS),
            }
            for commit in found.commits
        ],
        "sessions": _described(view, shown[:_SESSIONS], found.code, "/" if with_lines else folder),
        "notices": found.notices,
    }
    if with_lines and view.audience.is_owner:
        result["lines"] = found.lines
    return result


def _of_commit(view: View, repository: Repository, typed: str) -> _Found:
    looks_like_a_file = re.search(r":\d|\.[a-z]\w*$", typed)
    try:
        commit = repository.commit(typed)
    except OmwatchError as error:
        if error.code == "ambiguous" or not looks_like_a_file:
            raise
        commit = None
    if commit:
        notices = [_SHALLOW] * repository.is_shallow_boundary(commit)
        return _Found("commit", [commit], commits.origins(view, repository, commit), commit.subject, notices)
    if _HASH.fullmatch(typed.lower()) and (printed := list(commits.printing(view, typed.lower()))):
        return _Found(
            "commit",
            [],
            printed[:1],
            notices=["This clone does not have that commit. It may have been rebased."],
        )
    fix = (
        "Give FILE, FILE:LINE, FILE:FIRST-LAST or a commit. For a deleted file, use `omwatch search --file`."
    )
    raise OmwatchError("not_found", f"This repository has no file or commit {typed[:200]!r}.", fix)


def _of_file(view: View, repository: Repository, file: FileTarget, with_lines: bool) -> _Found:
    lines, notice = target.blamed_lines(repository, file.path)
    asked = file.indexes(len(lines))
    version = FileVersion(view, repository, file.path, lines)
    by_line = version.origins(asked)
    blamed = sorted(
        {commit for at in asked if (commit := lines[at].commit)},
        key=lambda commit: commit.authored,
        reverse=True,
    )
    known = [commit for commit in blamed if not repository.is_shallow_boundary(commit)]
    notices = [*filter(None, [notice]), *[_SHALLOW] * (len(known) < len(blamed))]
    moved = version.before_moving(asked) if blamed else {}
    by_line = moved | by_line
    writers = _by_session(view, by_line.values())
    if file.first is None:
        names = repository.names_of(file.path) if blamed else {file.path}
        editors = _by_session(view, [Origin(call, MatchedBy.FILE) for call in edits.of_files(view, names)])
        others = {id: origin._replace(lines=0) for id, origin in editors.items()}
        origins = sorted((others | writers).values(), key=lambda origin: origin.call.time, reverse=True)
        found = _Found("file", known[:1], origins, file.path, notices)
    else:
        origins = sorted(writers.values(), key=lambda origin: origin.lines, reverse=True)
        origins += [origin for id, origin in _by_session(view, moved.values()).items() if id not in writers]
        if not origins and len(known) == 1:
            origins = list(filter(None, [commits.possible_writer(view, known[0])]))
        whole = [repository.commit(commit.hash) or commit for commit in known[:_COMMITS]]
        found = _Found("lines", whole, origins, "\n".join(lines[at].text for at in asked), notices)
    found.lines = [
        {
            "number": at + 1,
            "text": version.texts[at],
            "commit": commit.hash if (commit := lines[at].commit) else None,
            "session": reasons.speaking_session(view, by_line[at].call.session).id if at in by_line else None,
            "passage_id": by_line[at].call.passage.id if at in by_line else None,
        }
        for at in (asked if with_lines else ())
    ]
    return found


def _by_session(view: View, origins: Iterable[Origin]) -> dict[str, Origin]:
    """Each session with the call that wrote the most."""
    chosen: dict[str, Origin] = {}
    for origin, lines in Counter(origins).most_common():
        id = reasons.speaking_session(view, origin.call.session).id
        first = chosen.get(id, origin)
        chosen[id] = first._replace(lines=first.lines + lines)
    return chosen


def _described(view: View, origins: Sequence[Origin], code: str, folder: str) -> list[OriginJson]:
    left_out, described = {*view.hidden_messages, *closed.messages_of(view)}, dict[str, OriginJson]()
    for origin in origins:
        heading = headings.of(
            view, reasons.speaking_session(view, origin.call.session), view.hidden_messages, folder
        )
        reason = reasons.of(view, origin.call, code, left_out)
        described.setdefault(
            heading.id,
            {
                "id": heading.id,
                "agent": heading.agent,
                "title": heading.title,
                "title_privacy": heading.title_level,
                "time": origin.call.time,
                "matched_by": origin.matched_by,
                "lines": origin.lines,
                "prompt": reason.prompt,
                "explanation": reason.explanation,
                "privacy": reason.level,
                "passage_id": origin.call.passage.id,
                "resume": heading.resume,
            },
        )
    return list(described.values())

"""Which session wrote each line of a file.

Blame gives a line's commit, and so the time by which it was written. Among the edits up to then that added the same
line, the one wins that also added most of what the commit put around it.
"""

from __future__ import annotations

import bisect
import functools
import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence

from omwatch.lookup.view import View
from omwatch.model.added_lines import digests, unformatted
from omwatch.provenance import edits
from omwatch.provenance.edits import Edit, MatchedBy, Origin, Period
from omwatch.repositories.history import BlamedLine, Repository
from omwatch.search.locate import LocatedPassage
from omwatch.secrets.redact import scrub

_AROUND = 8
_DISTINCTIVE = 16  # characters without formatting, for a line that is evidence by itself
_MOST = 0.8
_NEIGHBOURS_ELSEWHERE = 2  # for an edit of another file
_REFORMATS, _COMMITS_LOOKED_BEHIND, _TEXTS_READ = 2, 6, 40


class FileVersion:
    def __init__(self, view: View, repository: Repository, path: str, lines: Sequence[BlamedLine]) -> None:
        self._view, self._repository, self._path, self._lines = view, repository, path, lines
        self._paths = {path, *(line.path for line in lines)}
        masked = scrub("\n".join(line.text for line in lines)).split("\n")
        # Masking a key that spans lines joins them.
        self.texts = masked if len(masked) == len(lines) else _masked_apart(lines, masked)
        text = "\n".join(self.texts)
        self._digests, self._plain = digests(text), unformatted(text).split(b"\n")
        self._run_together = b"".join(self._plain)
        self._period = functools.cache(Period.before)
        self._kept_text = functools.cache(lambda at: edits.kept_text(view, self._calls[at]))

    def origins(self, asked: Collection[int], reformats: int = _REFORMATS) -> dict[int, Origin]:
        """By index of line. Lines that no session is known to have written are left out."""
        near = {other for at in asked for other in self._around(at)} | {*asked}
        longest = sorted(asked, key=lambda at: len(self._plain[at]), reverse=True)
        holders = defaultdict[int, list[Edit]](list)
        sought, probes = {self._digests[at] for at in near}, (self._digests[at] for at in (*longest, *near))
        for edit in edits.holding(self._view, self._paths, sought, probes):
            for digest in edit.held:
                holders[digest].append(edit)
        found = {at: origin for at in near if (origin := self._by_digest(at, holders))}
        missing = [at for at in near - found.keys() if self._is_distinctive(at)]
        found |= self._before_reformatting(missing, reformats) if reformats else {}
        found |= {at: origin for at in missing if at not in found and (origin := self._by_text(at))}
        return {at: origin for at in asked if (origin := found.get(at) or self._by_neighbours(at, found))}

    def before_moving(self, asked: Collection[int]) -> dict[int, Origin]:
        """The first writers of the lines that a commit moved here, from another place or another file."""
        lines = self._repository.blame(self._path, through_moves=True)
        moved = [
            at
            for at in asked
            if len(lines) == len(self._lines) and lines[at].commit != self._lines[at].commit
        ]
        found = FileVersion(self._view, self._repository, self._path, lines).origins(moved) if moved else {}
        return {at: Origin(origin.call, MatchedBy.MOVED) for at, origin in found.items()}

    def _around(self, at: int) -> list[int]:
        """The lines near it that have the same commit."""
        span = range(max(0, at - _AROUND), min(len(self._lines), at + _AROUND + 1))
        return [
            other for other in span if other != at and self._lines[other].commit == self._lines[at].commit
        ]

    def _is_distinctive(self, at: int) -> bool:
        return len(self._plain[at]) >= _DISTINCTIVE and self._run_together.count(self._plain[at]) == 1

    def _by_digest(self, at: int, holders: dict[int, list[Edit]]) -> Origin | None:
        period, own = self._period(self._lines[at].commit), self._digests[at]
        around = {self._digests[other] for other in self._around(at)} - {0, own}

        def is_credible(edit: Edit) -> bool:
            shared, is_recent = len(around & edit.held), edit.call.time >= period.recent
            is_whole = shared >= _MOST * len(around)
            if edit.path not in self._paths:
                has_its_neighbours = is_whole and shared >= _NEIGHBOURS_ELSEWHERE
                return is_recent and (has_its_neighbours or (not edit.path and self._is_distinctive(at)))
            if self._is_distinctive(at):
                return is_recent or is_whole
            is_the_only_one = self._digests.count(own) == 1 and (is_recent or not self._lines[at].commit)
            return is_whole and (
                shared >= _NEIGHBOURS_ELSEWHERE or (is_recent and shared > 0) or is_the_only_one
            )

        def rank(edit: Edit) -> tuple[int, ...]:
            time = edit.call.time
            return (
                edit.path in self._paths,
                time >= period.recent,
                time <= period.authored,
                len(around & edit.held),
            )

        credible = [
            edit for edit in holders.get(own, ()) if edit.call.time <= period.end and is_credible(edit)
        ]
        return Origin(max(credible, key=rank).call, MatchedBy.LINES) if credible else None

    def _before_reformatting(self, missing: Sequence[int], reformats: int) -> dict[int, Origin]:
        """If the file had the same characters before the line's commit, that commit only broke them otherwise."""
        by_version, found = defaultdict(list), dict[int, Origin]()
        for at in missing:
            if previous := self._lines[at].previous:
                by_version[previous].append(at)
        largest = sorted(by_version.items(), key=lambda pair: len(pair[1]), reverse=True)
        for (revision, path), group in largest[:_COMMITS_LOOKED_BEHIND]:
            before = unformatted(self._repository.text_of(path, revision)).split(b"\n")
            text, ends = b"".join(before), list(itertools.accumulate(map(len, before)))
            places = {
                at: bisect.bisect(ends, text.index(self._plain[at]) + len(self._plain[at]) // 2)
                for at in group
                if text.count(self._plain[at]) == 1
            }
            if places:
                earlier = FileVersion(
                    self._view, self._repository, path, self._repository.blame(path, revision)
                )
                known = earlier.origins(set(places.values()), reformats - 1)
                found |= {
                    at: Origin(known[old].call, MatchedBy.REFORMATTED)
                    for at, old in places.items()
                    if old in known
                }
        return found

    def _by_text(self, at: int) -> Origin | None:
        """For a line that was reformatted before it was committed, or an edit that was stored without digests."""
        period = self._period(self._lines[at].commit)
        first, end = (
            bisect.bisect(self._calls, time, key=lambda call: call.time)
            for time in (period.recent, period.end)
        )
        holders = (
            call
            for call in range(max(first, end - _TEXTS_READ), end)
            if self._plain[at] in self._kept_text(call)
        )
        return next((Origin(self._calls[call], MatchedBy.REFORMATTED) for call in holders), None)

    @functools.cached_property
    def _calls(self) -> list[LocatedPassage]:
        return edits.of_files(self._view, self._paths)

    def _by_neighbours(self, at: int, found: dict[int, Origin]) -> Origin | None:
        """A brace or a blank line belongs to the session that wrote the nearest lines of its commit on both sides."""
        if len(self._plain[at]) >= _DISTINCTIVE:
            return None
        telling = [other for other in self._around(at) if self._digests[other]]
        split = bisect.bisect(telling, at)
        nearest = [found.get(other) for other in telling[max(0, split - 1) : split + 1]]
        writers = {origin and origin.call.session.id for origin in nearest}
        return Origin(nearest[0].call, MatchedBy.NEARBY) if len(writers) == 1 and nearest[0] else None


def _masked_apart(lines: Sequence[BlamedLine], masked: Collection[str]) -> list[str]:
    """Each line, or a blank for one that masking changed."""
    unchanged = set(masked)
    return [text if (text := line.text.rstrip("\r")) in unchanged else "" for line in lines]

"""What one asker may see: the memories and notes in scope, as the privacy rules let them out."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date

from omwatch import privacy
from omwatch.archive import memories, projects
from omwatch.archive.database import Database
from omwatch.notes.note import GLOBAL, Note
from omwatch.notes.shelf import Shelf
from omwatch.privacy import Disclosure, Level, Way
from omwatch.project import Project
from omwatch.scrub import scrub
from omwatch.search import hit
from omwatch.search.find import Query
from omwatch.search.hit import Hit
from omwatch.search.note_index import Extra

SCOPES = ("project", "global", "all")


@dataclass(frozen=True)
class View:
    db: Database
    shelf: Shelf
    levels: Mapping[str, Level]
    project: Project
    way: Way
    scope: str = "project"
    confirmed: Collection[str] = ()
    """Sensitive ids that the user has just agreed to show."""

    @functools.cached_property
    def project_ids(self) -> list[str]:
        if self.scope == "project":
            return projects.with_worktrees(self.db, self.project)
        return list(projects.roots(self.db)) if self.scope == "all" else []

    @functools.cached_property
    def _note_scopes(self) -> Collection[str]:
        return self.shelf.scopes_of(self.project).visible if self.scope == "project" else {GLOBAL}

    def verdict(self, id: str, level: Level, in_scope: bool = True) -> Disclosure:
        verdict = privacy.decide(level, self.way, in_scope)
        return Disclosure.SHOW if verdict is Disclosure.ASK and id in self.confirmed else verdict

    def level_of(self, memory_id: str) -> Level:
        return self.levels.get(memory_id, Level.PROJECT)

    def verdict_on(self, note: Note) -> Disclosure:
        if self.scope == "global" and note.scope != GLOBAL:
            return Disclosure.WITHHOLD
        # A global note is every project's own, unless its level says `project`, which then names none.
        own = note.scope in self._note_scopes or (note.scope == GLOBAL and note.level is not Level.PROJECT)
        return self.verdict(note.id, note.level, own or self.scope == "all")

    def notes(self) -> list[Note]:
        """Closed ones too, and those that would need a confirmation."""
        return [note for note in self.shelf.notes if self.verdict_on(note) is not Disclosure.WITHHOLD]

    def homes_of(self, memory_id: str) -> list[str]:
        """The projects in which to look for a memory: any, if it may leave its own."""
        travels = self.verdict(memory_id, self.level_of(memory_id), in_scope=False) is Disclosure.SHOW
        return list(projects.roots(self.db)) if travels else self.project_ids

    def ids_starting(self, prefix: str) -> list[str]:
        tagged = [
            id
            for id in self.levels
            if id.startswith(prefix) and memories.ids_starting(self.db, self.homes_of(id), id)
        ]
        notes = [note.id for note in self.notes() if note.id.startswith(prefix)]
        return list(
            dict.fromkeys([*memories.ids_starting(self.db, self.project_ids, prefix), *tagged, *notes])
        )

    def query(
        self, text: str, limit: int, as_of: date | None = None, type: str | None = None, askable: bool = False
    ) -> Query:
        """With `askable`, hits that need a confirmation are kept, for the caller to ask about."""
        current = [note for note in self.notes() if note.status_on(as_of or date.today()) == "active"]
        extras = [
            _extra(note, self.shelf.evidence(note))
            for note in current
            if type in (None, "note", note.subject.type)
        ]
        query = Query(text, [] if type else self.project_ids, limit, as_of)
        if not type and self.scope == "project":
            extras += self._visitors(query.recorded_before)
        passing = (Disclosure.SHOW, Disclosure.ASK) if askable else (Disclosure.SHOW,)
        return Query(
            text,
            query.project_ids,
            limit,
            as_of,
            tuple(extras),
            self.levels,
            lambda *each: self.verdict(*each) in passing,
        )

    def _visitors(self, before: str) -> list[Extra]:
        """Other projects' memories that may appear anywhere."""
        ids = [
            id
            for id, level in self.levels.items()
            if self.verdict(id, level, in_scope=False) is Disclosure.SHOW
        ]
        others = [each for each in projects.roots(self.db) if each not in self.project_ids] if ids else []
        found = [memory for project_id in others for memory in memories.by_id(self.db, project_id, ids)]
        return [Extra(hit.of_memory(each, self.levels[each.id])) for each in found if each.first_at < before]


@functools.lru_cache(maxsize=8192)
def _extra(note: Note, evidence: str | None) -> Extra:
    shown = Hit(
        id=note.id,
        kind="note",
        text=scrub(note.statement, 2000),
        status="active",
        date=note.since or "undated",
        relevance=None,
        project_id=None,
        scope=GLOBAL if note.scope == GLOBAL else "project",
        type=note.subject.type,
        privacy=note.level,
    )
    return Extra(shown, scrub(" ".join([*note.subject.aliases, *note.tags])), scrub(evidence or "", 600))

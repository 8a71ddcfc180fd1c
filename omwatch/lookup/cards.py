"""Memories, notes and passages that are named by their ids, in the form that a search gives them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date

from omwatch.lookup import hits, note_documents, search
from omwatch.lookup.search import Question
from omwatch.lookup.view import View
from omwatch.model.disclosed import HitJson
from omwatch.model.entry import MEMORY_ID
from omwatch.model.item import Item
from omwatch.search import items, locate
from omwatch.store import memories, passages
from omwatch.store.memories import Memory

_COMPARED = 20


class Cards:
    """What the audience may not see, and what is no longer stored, has no card."""

    def __init__(self, view: View) -> None:
        self._view, self._closed = view, view.closings(date.today()).closed

    def of_ids(self, ids: Iterable[str]) -> list[HitJson]:
        return [card for id in dict.fromkeys(ids) if (card := self.of_id(id))]

    def of_id(self, id: str) -> HitJson | None:
        view = self._view
        if not MEMORY_ID.fullmatch(id):
            return None
        if note := view.stored_note(id):
            shown = None if note.forgotten else view.shown(note)
            return (
                hits.disclosed(view, note_documents.item_of(shown, shown.status_on(date.today())))
                if shown
                else None
            )
        project_ids = view.projects_holding(id)
        for project_id in project_ids:
            for memory in memories.by_id(view.db, project_id, [id]):
                return self.of_memory(memory)
        for located in locate.locate(view.db, passages.with_id(view.db, id)):
            if located.message.project_id in project_ids and view.sees(id):
                return self._with_status(items.of_passage(located, view.level_of(id)))
        return None

    def of_memory(self, memory: Memory) -> HitJson | None:
        if not self._view.sees(memory.id):
            return None
        return self._with_status(items.of_memory(memory, self._view.level_of(memory.id)))

    def newest_memories(self, limit: int, but_for: Collection[str]) -> list[HitJson]:
        view, passed_over = self._view, {*but_for, *self._view.hidden_ids}
        found = [
            memory
            for project_id in view.project_ids
            for memory in memories.newest_of_each_sort(view.db, project_id, limit + len(passed_over))
            if memory.id not in passed_over
        ]
        found.sort(key=lambda memory: (memory.recorded_at, memory.id), reverse=True)
        newest = {memory.id: memory for memory in reversed(found)}
        return [
            card
            for id in [*dict.fromkeys(memory.id for memory in found)][:limit]
            if (card := self.of_memory(newest[id]))
        ]

    def later_than(self, card: HitJson) -> list[HitJson]:
        """What a search shows with it as having been said later, whether it is found by its id or by its words."""
        later: dict[str, HitJson] = {}
        for asked in (card["id"], card["text"]):
            for hit in search.search(self._view, Question(asked, _COMPARED)).hits:
                if hit["id"] != card["id"] and hit["later_than"] in (card["id"], *later):
                    later[hit["id"]] = hit
        return list(later.values())

    def _with_status(self, item: Item) -> HitJson:
        return hits.disclosed(self._view, replace(item, status="closed") if item.id in self._closed else item)

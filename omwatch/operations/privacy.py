"""Giving a memory or a note a privacy level."""

from __future__ import annotations

from omwatch.archive import memories, projects
from omwatch.archive.database import Database
from omwatch.archive.ids import parse_prefix, resolve_prefix
from omwatch.engine import catch_up
from omwatch.notes import rules
from omwatch.notes.note import Change
from omwatch.operations import notes
from omwatch.operations.runtime import Runtime
from omwatch.paths import shorten
from omwatch.protocol import Reply, Request
from omwatch.retention import levels


def privacy(context: Runtime, request: Request) -> Reply:
    prefix, level = (
        parse_prefix(request.required("id", str)),
        rules.level(request.required("level", str)),
    )
    with context.view(request) as view:
        own_notes = [note.id for note in view.shelf.notes if note.id.startswith(prefix)]
        id = resolve_prefix(
            prefix, list({*view.ids_starting(prefix), *own_notes}), shorten(view.project.root)
        )
    if id in own_notes:
        with notes.writing(context, request) as opened:
            if (note := opened.shelf.every[id]).level is not level:
                opened.change(note, Change(id, privacy=level))
        return {"id": id, "privacy": level, "errors": [], **notes.outcome(opened)}

    def tag(db: Database) -> set[str]:
        holders = {each for each in projects.roots(db) if memories.ids_starting(db, [each], id)}
        for project_id in holders:
            projects.touch(db, project_id)
        levels.put(context.paths.levels, id, level)
        return holders

    knowledge, errors = catch_up.reconcile(context.engine, context.engine.writer.write(tag))
    return {"id": id, "privacy": level, "knowledge": knowledge, "errors": errors}

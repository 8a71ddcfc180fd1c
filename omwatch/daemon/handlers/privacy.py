"""Giving a memory or a note a privacy level."""

from __future__ import annotations

from omwatch.archive import levels, projects, recall
from omwatch.archive.database import Database
from omwatch.daemon import catch_up
from omwatch.daemon.context import Context
from omwatch.daemon.handlers import notes
from omwatch.notes import rules
from omwatch.notes.note import Change
from omwatch.paths import shorten
from omwatch.protocol import Reply, Request


def privacy(context: Context, request: Request) -> Reply:
    prefix, level = (
        recall.parse_prefix(request.required("id", str)),
        rules.level(request.required("level", str)),
    )
    with context.view(request) as view:
        own_notes = [note.id for note in view.shelf.notes if note.id.startswith(prefix)]
        id = recall.only(prefix, list({*view.ids_starting(prefix), *own_notes}), shorten(view.project.root))
    if id in own_notes:
        with notes.writing(context, request) as opened:
            if (note := opened.shelf.every[id]).level is not level:
                opened.change(note, Change(id, privacy=level))
        return {"id": id, "privacy": level, "errors": [], **notes.outcome(opened)}

    def tag(db: Database) -> set[str]:
        holders = {each for each in projects.roots(db) if recall.ids_starting(db, [each], id)}
        for project_id in holders:
            projects.touch(db, project_id)
        levels.put(context.paths.levels, id, level)
        return holders

    knowledge, errors = catch_up.reconcile(context.engine, context.engine.writer.write(tag))
    return {"id": id, "privacy": level, "knowledge": knowledge, "errors": errors}

"""Recalling a memory by its id."""

from __future__ import annotations

from omwatch.archive import projects, recollection
from omwatch.archive import recall as archive
from omwatch.daemon.context import Context
from omwatch.daemon.handlers.search import projects_in_scope
from omwatch.paths import shorten
from omwatch.protocol import Reply, Request


def recall(context: Context, request: Request) -> Reply:
    prefix = archive.parse_prefix(request.required("id", str))
    with context.readers.snapshot() as db:
        project = projects.for_folder(db, request.path("project"))
        family = projects_in_scope(db, request)
        memory_id = archive.only(prefix, archive.ids_starting(db, family, prefix), shorten(project.root))
        found = recollection.gather(db, family, memory_id)
        text, truncated = recollection.as_text(found)
        reply = {
            "id": memory_id,
            "status": found.status,
            "occurrences": found.total,
            "truncated": truncated,
            "text": text,
            "details": recollection.as_details(found),
        }
        # Exact evidence is for the user's own terminal, so the socket never serves it.
        if request.flag("raw") and context.watcher is None:
            evidence = archive.evidence_of(db, archive.occurrences_of(db, family, memory_id))
            lines = [each.line.decode(errors="surrogateescape") for each in evidence]
            reply |= {"lines": lines, "text": "\n".join(lines), "truncated": False}
    return reply

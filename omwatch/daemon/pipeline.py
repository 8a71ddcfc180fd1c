"""All that happens to a piece of a ledger, in one transaction: it is archived and observed."""

from __future__ import annotations

import contextlib

from omwatch.archive.database import Database
from omwatch.archive.ingest import Ingest
from omwatch.archive.reading import Steps
from omwatch.daemon.agenda import Priority, Visit
from omwatch.daemon.observer import Observer
from omwatch.search import index


def steps(db: Database, ingest: Ingest, observer: Observer, visit: Visit) -> Steps:
    outcome = visit.outcome

    def follow_up() -> None:
        entries, outcome.entries = outcome.entries, []
        if entries and outcome.ledger and outcome.ledger.session:
            observer.see(db, outcome.ledger.session, entries, live=visit.priority is not Priority.BACKFILL)

    with contextlib.closing(ingest.steps(visit.look, outcome)) as reading:
        for _ in reading:
            follow_up()
            yield
    follow_up()
    if visit.priority is Priority.BACKFILL:
        return
    index.add_new(db)
    # A flush promises that its ledger is searchable, even in the middle of a rebuild.
    session = outcome.ledger and outcome.ledger.session
    while session and index.work_off(db, session):
        yield

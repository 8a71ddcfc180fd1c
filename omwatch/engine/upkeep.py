"""What must be true of the archive before it is used, across the layers that keep tables in it."""

from __future__ import annotations

from omwatch.archive import database, schema
from omwatch.archive.database import Database
from omwatch.paths import Paths
from omwatch.retention import erasure
from omwatch.retention.erasure import ErasurePlan
from omwatch.search import index


def prepare(db: Database, paths: Paths) -> None:
    schema.migrate(db)
    with database.transaction(db):
        enforce_tombstones(db, paths)
        index.add_new(db)  # whatever the bridge has added since


def enforce_tombstones(db: Database, paths: Paths) -> ErasurePlan:
    doomed = erasure.enforce(db, paths.tombstones)
    index.prepare(db)
    return doomed

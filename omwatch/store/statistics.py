"""Counts of what the archive holds, for `status`. Every query here reads an index, never the evidence."""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from omwatch.model.status import MemoryStatus
from omwatch.store import metadata, occurrences, passages, projects
from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.ledgers import ReadState
from omwatch.store.memories import GRADES
from omwatch.system import clock

_EXAMPLES = 10


@dataclass(frozen=True)
class SkippedInput:
    path: str
    offset: int | None
    """None if the whole file is ignored."""
    reason: str


@dataclass(frozen=True)
class ArchiveStatistics:
    files: int
    ignored: int
    bad_lines: int
    bad_records: int
    unknown_rows: int
    skipped: list[SkippedInput]
    last_append: float | None
    occurrences: int
    passages: int
    projects: int


def take(db: Database) -> ArchiveStatistics:
    [(files, ignored, bad_lines, bad_records, unknown_rows, mtime_ns)] = db.execute(
        """SELECT total(state != :ignored), total(state = :ignored), total(bad_lines), total(bad_records),
                  total(unknown_rows), max(iif(state != :ignored, mtime_ns, NULL))
           FROM ledgers WHERE state != :gone""",
        {"ignored": ReadState.IGNORED, "gone": ReadState.GONE},
    )
    skipped = db.execute(
        """SELECT path, flaws.offset, flaws.reason FROM flaws JOIN ledgers USING (ledger_id)
           UNION ALL SELECT path, NULL, reason FROM ledgers WHERE state = ? LIMIT ?""",
        (ReadState.IGNORED, _EXAMPLES),
    )
    return ArchiveStatistics(
        files=int(files),
        ignored=int(ignored),
        bad_lines=int(bad_lines),
        bad_records=int(bad_records),
        unknown_rows=int(unknown_rows),
        passages=passages.count(db),
        skipped=[SkippedInput(os.fsdecode(path), offset, reason) for path, offset, reason in skipped],
        last_append=mtime_ns and mtime_ns / 1e9,
        occurrences=occurrences.count(db),
        projects=len(projects.with_anything(db)),
    )


def memories_per_day(db: Database, days: int) -> list[int]:
    """How many memories were recorded in each of the last spans of 24 hours, oldest first."""
    since = clock.iso(datetime.now(UTC) - timedelta(days=days))
    rows = all_rows(
        db,
        """SELECT CAST(julianday(recorded_at) - julianday(?1) AS INTEGER), count(*) FROM memories
           WHERE project_id IN (SELECT project_id FROM project_state) AND recorded_at >= ?1
             AND status IN (SELECT value FROM json_each(?2)) AND grade IN (SELECT value FROM json_each(?3))
           GROUP BY 1""",
        (since, array(MemoryStatus), array(GRADES)),
    )
    counts = dict(rows)
    return [counts.get(day, 0) for day in range(days)]


def memories_in(db: Database, project_ids: list[str]) -> int:
    query = "SELECT count(*) FROM memories WHERE project_id IN (SELECT value FROM json_each(?))"
    return int(value(db, query, (array(project_ids),)))


def began_without_passages(db: Database) -> bool:
    return metadata.get(db, "began_without_passages") is not None

"""The check that omwatch's own data is intact."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from omwatch.guard.checks.results import Check, CheckResult, Violation
from omwatch.model.audience import Audience
from omwatch.notes import snapshot
from omwatch.paths import Paths
from omwatch.privacy import levels, tombstones
from omwatch.store import database, integrity
from omwatch.system import text

NAME = "integrity"


def check(paths: Paths, store: Path, audience: Audience) -> Check:
    if not paths.archive.exists() and not store.exists():
        return Check(NAME, CheckResult.NOT_APPLICABLE, "omwatch has stored nothing yet", critical=True)
    damage = tuple(_damage(paths))
    unreadable = [
        Violation(unreadable.reason, unreadable.file, unreadable.line)
        for unreadable in snapshot.read(store).unreadable_for(audience)
    ]
    if findings := (*damage, *unreadable[:20]):
        summary = f"{text.count(len(findings), 'fault')} in omwatch's own data"
        return Check(NAME, CheckResult.FAIL, summary, findings, critical=bool(damage))
    return Check(NAME, CheckResult.PASS, "the archive, its evidence and the notes are intact", critical=True)


def _damage(paths: Paths) -> Iterator[Violation]:
    try:
        levels.read(paths.levels)
        tombstones.read_if_present(paths.tombstones)
        if paths.archive.exists():
            database.stored_version(paths.archive)
            with contextlib.closing(database.open_for_reading(paths.archive)) as db:
                altered = [
                    f"{evidence_id} does not match its hash"
                    for evidence_id in integrity.altered_evidence(db)[:20]
                ]
                yield from (
                    Violation(fault, str(paths.archive))
                    for fault in integrity.structural_faults(db) + altered
                )
    except Exception as error:
        yield Violation(str(database.explain(error, paths.archive)))

"""The durable record of how far each project's Lean Context store has been brought."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.leanctx.plan import FactStage, Sent
from omwatch.repositories import grouping
from omwatch.store import projects
from omwatch.store.database import Database, array, value


class StoreState(StrEnum):
    SYNCED = "synced"
    PARKED = "parked"
    """The project's folder is gone."""
    EMPTIED = "emptied"
    """A store that had rows exported none. A corrupt one looks like that, and an import would overwrite it."""
    UNSAFE = "unsafe"
    """Somebody else's rows changed during a remove of ours. Imports go on; removes do not."""

    @property
    def paused(self) -> bool:
        return self in (StoreState.EMPTIED, StoreState.UNSAFE)


def pause_error(state: StoreState, root: Path | None) -> OmwatchError:
    if state is StoreState.EMPTIED:
        cause = f"Lean Context is paused for {root}: its store had facts and now exports empty."
        return OmwatchError(
            "paused", cause, "Restore that store if you need it, then run `omwatch sync --rescan` there."
        )
    cause = f"omwatch has stopped removing its facts in {root}: other facts changed during its last remove."
    return OmwatchError(
        "paused",
        cause,
        "Unless that was you, look at `lean-ctx knowledge restore`. Then run `omwatch sync --rescan` there.",
    )


@dataclass(frozen=True)
class SyncProgress:
    project_id: str
    wanted_revision: int
    revision: int
    include_all: bool
    rescan: bool
    state: StoreState
    other_rows: int
    budget: int | None
    present: int
    store: str | None
    """Lean Context's name for the store that the facts were sent to."""

    @property
    def is_behind(self) -> bool:
        return self.revision < self.wanted_revision

    @property
    def pending(self) -> bool:
        return self.is_behind and self.state is not StoreState.PARKED


def load(db: Database, project_id: str | None = None) -> list[SyncProgress]:
    """One project's progress, or every project's."""
    rows = db.execute(
        f"""SELECT p.project_id, p.revision, coalesce(k.revision, 0), k.include_all IS 1, k.rescan IS 1,
                   coalesce(k.state, 'synced'), coalesce(k.other_rows, 0), k.budget,
                   (SELECT count(*) FROM knowledge_facts f WHERE f.project_id = p.project_id AND stage = 'present'),
                   k.store
            FROM project_state p LEFT JOIN knowledge_projects k USING (project_id)
            WHERE {"p.project_id = ?" if project_id else "? IS NULL"}""",
        (project_id,),
    )
    return [
        SyncProgress(row[0], row[1], row[2], bool(row[3]), bool(row[4]), StoreState(row[5]), *row[6:])
        for row in rows
    ]


def sent(db: Database, project_id: str) -> dict[str, Sent]:
    rows = db.execute("SELECT key, digest, stage FROM knowledge_facts WHERE project_id = ?", (project_id,))
    return {key: Sent(digest, FactStage(stage)) for key, digest, stage in rows}


def save_sent(db: Database, project_id: str, changed: Mapping[str, Sent], gone: Iterable[str]) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO knowledge_facts VALUES (?, ?, ?, ?)",
        [(project_id, key, *sent) for key, sent in changed.items()],
    )
    db.executemany(
        "DELETE FROM knowledge_facts WHERE project_id = ? AND key = ?", [(project_id, key) for key in gone]
    )


def _update(db: Database, project_id: str, **columns: int | str | None) -> None:
    db.execute("INSERT OR IGNORE INTO knowledge_projects (project_id) VALUES (?)", (project_id,))
    assignments = ", ".join(f"{name} = ?" for name in columns)
    db.execute(
        f"UPDATE knowledge_projects SET {assignments} WHERE project_id = ?", (*columns.values(), project_id)
    )


def set_state(db: Database, project_id: str, state: StoreState) -> None:
    _update(db, project_id, state=state)


def set_store(db: Database, project_id: str, store: str | None) -> None:
    _update(db, project_id, store=store)


def finish_rescan(db: Database, project_id: str, other_rows: int) -> None:
    _update(db, project_id, rescan=False, other_rows=other_rows)


def finish_round(db: Database, project_id: str, revision: int, other_rows: int, budget: int) -> None:
    _update(db, project_id, state=StoreState.SYNCED, revision=revision, other_rows=other_rows, budget=budget)


def touch_each(db: Database, project_ids: Iterable[str]) -> set[str]:
    """Unlike `projects.touch`, only these. Returns those of them that the archive has."""
    rows = db.execute(
        """UPDATE project_state SET revision = revision + 1
           WHERE project_id IN (SELECT value FROM json_each(?)) RETURNING project_id""",
        (array(project_ids),),
    )
    return {id for (id,) in rows}


def is_first_round(db: Database, project_id: str) -> bool:
    """Whether it has never had facts, though its repository has some to give."""
    own = value(db, "SELECT revision FROM project_state WHERE project_id = ?", (project_id,))
    return not own and has_facts_in_reach(db, project_id)


def has_facts_in_reach(db: Database, project_id: str) -> bool:
    query = "SELECT 1 FROM project_state WHERE revision AND project_id IN (SELECT value FROM json_each(?))"
    return bool(value(db, query, (array(projects.reach(db, project_id)),)))


def start_tracking(db: Database, project_id: str) -> None:
    """Give a folder that is new to a repository its facts and its `--all` setting, before any session there."""
    if is_first_round(db, project_id) and (folder := projects.record_of(db).folder(project_id)):
        projects.register(db, folder.project)
        others = (progress for id in projects.reach(db, project_id) for progress in load(db, id))
        _update(db, project_id, include_all=any(progress.include_all for progress in others))
        touch_each(db, [project_id])


def set_include_all(db: Database, project_id: str, include_all: bool) -> None:
    for member in grouping.members(projects.record_of(db), project_id):
        _update(db, member, include_all=include_all)
    projects.touch(db, project_id)


def ask_rescan(db: Database, project_id: str) -> None:
    _update(db, project_id, rescan=True, state=StoreState.SYNCED)
    projects.touch(db, project_id)

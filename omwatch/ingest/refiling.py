"""File a session that began outside any repository, as in the home folder, under the first one that it enters."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator
from pathlib import Path

from omwatch.agents import AGENTS
from omwatch.model.entry import Entry, Head
from omwatch.repositories.project import Project, home, is_checkout
from omwatch.sources.source import Reader
from omwatch.store import ledgers, messages, projects, sessions, transfer
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan, erase
from omwatch.store.ledgers import Ledger, SessionKey
from omwatch.store.write import SessionRows, write


def follow_into_repository(
    db: Database, ledger: Ledger, reader: Reader, head: Head, is_excluded: Callable[[str], bool]
) -> Generator[None, None, bool]:
    """Look ahead, so that the repository's tombstones apply to all of the session. Returns whether it moved."""
    session, header = ledger.session, ledger.header
    if not (session and header and AGENTS[header.agent].records_folder_changes):
        return False
    root = projects.root_of(db, session.project_id)
    if not (root and root.is_dir()) or _is_repository(root):
        return False
    seen = {"", header.cwd}
    for batch in reader.read(head, ledger.cursor, lambda: 1):
        for cwd in (entry.cwd for entry in batch.found if isinstance(entry, Entry) and entry.cwd not in seen):
            seen.add(cwd)
            is_path = os.path.isabs(cwd) and "\0" not in cwd
            if is_path and _is_repository(Project.containing(cwd).root) and not is_excluded(cwd):
                projects.register(db, project := projects.for_folder(db, cwd))
                _move(db, session, SessionKey(project.id, session.id))
                ledger.project_id = project.id
                return True
        yield
    return False


def _is_repository(root: Path) -> bool:
    return is_checkout(root) and root != home()


def _move(db: Database, source: SessionKey, target: SessionKey) -> None:
    ledgers.refile(db, source, target.project_id)
    if source != target and (stored := sessions.find(db, source)):
        held, header = sorted(messages.in_session(db, source)), transfer.header_of(stored)
        write(db, SessionRows(target, header, list(transfer.as_new(db, stored.number, held))))
        gaps = {sessions.find_or_add(db, target, header).number: stored.gap_at} if stored.gap_at else {}
        erase(db, ErasurePlan(messages=held, gaps=gaps))

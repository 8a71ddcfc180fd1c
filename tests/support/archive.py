"""The real archive and ingest, driven in the test's own process."""

import itertools
import json

from omwatch.daemon import followers
from omwatch.ingest.reading import NamedLeaf, ReadRequest, ReadResult
from omwatch.ingest.resume import Ingest
from omwatch.lookup.recall import recall
from omwatch.lookup.view import View
from omwatch.model.audience import OWNER
from omwatch.render import om_details
from omwatch.render.recall import as_text
from omwatch.repositories.project import Project
from omwatch.store import database, passages
from omwatch.store.evidence import evidence_of
from omwatch.store.occurrences import occurrences_of
from omwatch.system.policy import Policy
from tests.support.ledgers import Ledger

EVIDENCE = """
    SELECT project_id, coalesce(citing, session_id) AS session_id, source_entry_id, CAST(entry_json AS BLOB) AS line,
           entry_type, entry_timestamp, content_hash
    FROM evidence_entries LEFT JOIN (
        SELECT DISTINCT link.project_id, link.session_id, source_entry_id, o.session_id AS citing
        FROM occurrence_evidence link JOIN occurrences o USING (occurrence_id)
    ) USING (project_id, session_id, source_entry_id)"""
"""Each session's lines, whichever session holds them, and any line that nothing cites."""


class Archive:
    def __init__(self, root):
        self.root = root
        self.path = root / "evidence.sqlite"
        self.project = root / "shop"
        (self.project / ".git").mkdir(parents=True)
        self._names = itertools.count(1)
        self.db = None
        self.reopen()

    def reopen(self, **policy):
        if self.db:
            self.db.close()
        self.db = database.open_for_writing(self.path)
        followers.prepare(self.db)
        self.ingest = Ingest(self.db, self.root, lambda: Policy(**policy))

    def ledger(self, cwd=None, **header):
        return Ledger(self.root / f"{next(self._names)}.jsonl", cwd or self.project, **header)

    def read(self, ledger, leaf=None, **options):
        """Catch up with a ledger, or a path. `leaf` is what a flush would name; '' is the root."""
        path = getattr(ledger, "path", ledger)
        named = None if leaf is None else NamedLeaf(leaf, path.stat().st_size)
        outcome = ReadResult()
        with database.transaction(self.db):
            for _ in self.ingest.steps(ReadRequest(str(path), named, **options), outcome):
                pass
        return outcome

    def rows(self, sql, *parameters):
        return self.db.execute(sql, parameters).fetchall()

    def ids(self):
        return [id for (id,) in self.rows("SELECT memory_id FROM occurrences ORDER BY occurrence_id")]

    def said(self):
        """The role and text of each passage, prose first."""
        return [(each.role, each.text) for each in passages.between(self.db, 0, 2**62)]

    def status(self, memory_id):
        return self.rows("SELECT status FROM memories WHERE memory_id = ?", memory_id)[0][0]

    def occurrence(self, memory_id):
        return occurrences_of(self.db, [Project(self.project).id], memory_id)[0]

    def evidence(self, memory_id):
        return [each.line for each in evidence_of(self.db, [self.occurrence(memory_id).id])]

    def cited(self, memory_id):
        return [json.loads(line)["id"] for line in self.evidence(memory_id)]

    def recall(self, memory_id):
        view = View(
            self.db, self.root / "notes", self.root / "privacy.json", Project(self.project), OWNER, "project"
        )
        found = recall(view, memory_id)
        return as_text(found)[0], om_details.of(found)

import json
from pathlib import Path

import pytest

from omwatch.repositories.project import Project
from omwatch.search import index
from omwatch.search.find import find
from omwatch.search.query import Query
from omwatch.store import database

CODING = Path(__file__).with_name("coding")


@pytest.fixture
def coding(home):
    """The model-labelled memories are in the home's ledger. Gives the file of questions."""
    ledger = home.ledger()
    for memory in map(json.loads, (CODING / "memories.jsonl").read_text().splitlines()):
        ledger.observe(memory["content"], [ledger.say(memory["source"])], memory["relevance"])
    return CODING / "questions.jsonl"


@pytest.fixture
def ask(archive):
    """Reads the given ledgers, and searches as the agent's tool does."""

    def ask(text, *ledgers, limit=4, projects=None, strict=True, **options):
        for ledger in ledgers:
            archive.read(ledger)
        with database.transaction(archive.db):
            while index.run_step(archive.db):
                pass
        ids = [Project(each).id for each in projects or [archive.project]]
        found = find(archive.db, Query(text, ids, limit, **options))
        return [] if strict and found.is_weak else found.hits

    return ask

import json
from pathlib import Path

import pytest

CODING = Path(__file__).with_name("coding")


@pytest.fixture
def coding(home):
    """The model-labelled memories are in the home's ledger. Gives the file of questions."""
    ledger = home.ledger()
    for memory in map(json.loads, (CODING / "memories.jsonl").read_text().splitlines()):
        ledger.observe(memory["content"], [ledger.say(memory["source"])], memory["relevance"])
    return CODING / "questions.jsonl"

"""Real Pi with the real observational-memory extension. Only the model is scripted."""

import os
import re
from pathlib import Path

import pytest

from tests.support.ledgers import memory_id
from tests.support.model import Call
from tests.support.waiting import until

FACT = "Invoices are numbered by the quokka service"
SAID = "Remember that the quokka numbers our invoices, from 1000 up."


@pytest.fixture
def with_om(home):
    """The options that load it, after the daemon has started."""
    entry_point = Path(os.environ["OMWATCH_TEST_OM"]).expanduser().resolve() / "src" / "index.ts"
    assert entry_point.is_file(), "OMWATCH_TEST_OM must name a checkout of pi-observational-memory."
    home.start()
    return "-e", entry_point


def observe(request):
    """As OM's observer, cite every entry of the chunk that holds what the user said."""
    last = request["messages"][-1]
    if last["role"] == "tool" or SAID not in str(last["content"]):
        return "Nothing more."
    sources = re.findall(r"\[Source entry id: ([0-9a-f]+)\]", str(last["content"]))
    record = {"timestamp": "2026-03-01 09:00", "content": FACT, "relevance": "high"}
    return Call("record_observations", {"observations": [record | {"sourceEntryIds": sources}]})


def test_its_observer_records_pi_compacts_and_its_recall_outlives_the_session(home, pi, with_om):
    pi.configure(home.agent, **{"observational-memory": {"observeAfterTokens": 1}})
    pi.model.workers["record_observations"] = observe
    id = memory_id(FACT)
    session = pi(*with_om, stubs=())
    session.prompt(SAID, "Noted.")
    until(lambda: any(each.get("customType") == "om.observations.recorded" for each in session.entries()))
    session.prompt("Now something else.")
    assert f"[{id}]" in session.compact()["summary"]
    file = session.file()
    session.quit()
    file.unlink()
    home.json("sync")

    assert "No observation or reflection" in pi(*with_om, stubs=(), extension=False).tool("recall", id=id)
    assert SAID in pi(*with_om, stubs=()).tool("recall", id=id)


def test_its_renderer_draws_a_memory_a_note_and_a_refusal_as_what_they_are(home, pi, with_om):
    ledger = home.ledger()
    memory, secret = ledger.observe(FACT), ledger.observe("The wombat is for sale")
    home.flush(ledger)
    home.request("privacy", id=secret, level="secret", project=str(home.project))
    note = home.request("note_add", text="Releases are cut on Tuesdays", project=str(home.project))["id"]
    terminal = pi.terminal(*with_om, stubs=())
    terminal.wait_for("[Extensions]")

    def drawn(id):
        pi.model.script.extend([Call("recall", {"id": id}), f"Done with {id}."])
        terminal.type("Recall it.\r", then=f"Done with {id}.")
        return terminal.drawn()

    shown = drawn(note)
    assert f"Note [{note}]: Releases are cut on Tuesdays" in shown
    assert not re.search("1 reflection|unavailable evidence", shown)
    assert "withheld" in drawn(secret)
    assert "1 observation · 1 source" in drawn(memory)

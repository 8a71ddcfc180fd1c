"""A daemon keeps the notes' index from one search to the next, and still follows every change."""

import pytest

from tests.support.faults import daemon_with

COUNTS_WORK = """
import os
from omwatch.lookup import note_documents
from omwatch.notes import markdown
work = open(os.path.expanduser("~/work"), "w", buffering=1)
def note(module, name):
    sound = getattr(module, name)
    setattr(module, name, lambda *given: print(name, file=work) or sound(*given))
note(markdown, "parse"), note(note_documents, "_document")
"""


@pytest.fixture
def found(home):
    def found(query, **fields):
        reply = home.request("search", **{"query": query, "project": str(home.project), **fields})
        return [hit["id"] for hit in reply["hits"]]

    return found


def test_only_a_file_that_has_changed_is_parsed_again(home, notes, found):
    ids = [notes.add(f"The {name} is in Oslo", "--name", name) for name in ("quokka", "axolotl", "zebra")]
    home.start(command=daemon_with(COUNTS_WORK))
    assert found("quokka") == ids[:1]
    work = (home.root / "work").read_text()
    assert found("axolotl") == ids[1:2]
    assert found("zebra") == ids[2:]
    assert (home.root / "work").read_text() == work
    [page] = notes.root.rglob("zebra.md")
    page.write_text(page.read_text().replace("Oslo", "Bergen"))
    assert found("Bergen") == ids[2:]
    assert (home.root / "work").read_text().removeprefix(work).split() == ["parse", "_document"]


def test_what_one_asker_found_is_not_given_to_the_next(home, notes, found):
    secret, own = notes.add("The quokka is hidden", "--privacy", "secret"), notes.add("The zebra is ours")
    home.start()
    assert found("quokka") == [secret]
    assert found("zebra") == [own]
    assert found("quokka", agent=True) == []
    assert found("zebra", project=str(home.repository("other"))) == []
    assert found("zebra", scope="global") == []
    assert found("zebra", until="2020-01-01") == found("zebra", type="person") == []


def test_a_change_to_the_evidence_alone_is_followed(home, notes, found):
    id = notes.add("We ship on Fridays", "--evidence", "said the quokka")
    home.start()
    assert found("quokka") == [id]
    [raw] = notes.root.glob("raw/*.jsonl")
    raw.write_text(raw.read_text().replace("quokka", "zebra"))
    assert found("quokka") == []
    assert found("zebra") == [id]


def test_the_words_of_a_replaced_memory_stop_finding_the_note_once_they_are_private(home, notes, found):
    memory = home.ledger().observe("Carts are kept by the quokka")
    home.json("sync")
    id = notes.add("Carts are in Postgres", "--replaces", memory)
    home.start()
    assert found("quokka", agent=True) == [id]
    home.json("privacy", memory, "secret")
    assert found("quokka", agent=True) == []

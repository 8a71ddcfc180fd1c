"""A line that forks share is stored once, and is still each one's own."""

import json

import pytest

from tests.support.ledgers import observation

# How the bridge gets an occurrence's evidence.
AS_THE_BRIDGE_DOES = """
    SELECT o.session_id, o.memory_id, line.entry_json
    FROM occurrences o JOIN occurrence_evidence link USING (occurrence_id)
    JOIN evidence_entries line ON (line.project_id, line.session_id, line.source_entry_id)
                                = (link.project_id, link.session_id, link.source_entry_id)"""


@pytest.fixture
def family(home):
    """A parent and two forks. In the second, another memory cites the line that all three have."""
    parent = home.ledger()
    source = parent.say("the quokka line")
    parent.observe("the first fact", [source])
    forks = [parent.fork(parent.path.with_name(f"fork-{number}.jsonl")) for number in range(2)]
    forks[1].observe("only in a fork", [source])
    return parent, *forks


def holders(home):
    assert home.rows("PRAGMA foreign_key_check") == []
    return [id for (id,) in home.rows("SELECT session_id FROM evidence_entries")]


def citing(home):
    return sorted(session for session, _, line in home.rows(AS_THE_BRIDGE_DOES) if "quokka" in line)


def test_it_is_stored_once_and_the_bridge_finds_it_for_each(home, family):
    home.json("sync"), home.json("sync", "--rescan")
    assert len(holders(home)) == 1
    assert citing(home) == sorted(each.session_id for each in (*family, family[2]))
    assert home.rows("SELECT DISTINCT missing_source_entry_ids FROM occurrences") == [("[]",)]


def test_a_copy_with_other_bytes_is_stored_as_it_is(home, family):
    lines = [json.dumps(json.loads(each)) for each in family[1].path.read_text().splitlines()]
    family[1].path.write_text("\n".join(lines) + "\n")
    home.json("sync")
    assert len(holders(home)) == 2
    assert [line for id, _, line in home.rows(AS_THE_BRIDGE_DOES) if id == family[1].session_id] == [lines[1]]


def test_when_its_holder_is_forgotten_it_passes_to_the_others(home, family):
    parent, first, second = family
    home.json("sync", first.path), home.json("sync")
    assert holders(home) == [first.session_id]
    home.json("forget", "--session", first.session_id, "--yes")
    assert holders(home) in ([parent.session_id], [second.session_id])
    assert citing(home) == sorted(each.session_id for each in (parent, second, second))
    assert first.session_id not in str(home.rows("SELECT * FROM occurrence_evidence"))


def test_when_the_parent_is_forgotten_it_goes_whoever_holds_it(home, family):
    home.json("sync", family[2].path), home.json("sync")
    home.json("forget", "--session", family[0].session_id, "--yes")
    assert holders(home) == []
    assert b"quokka" not in home.stored_bytes()


def test_forgetting_by_text_finds_a_memory_that_only_borrows_the_line(home, family):
    home.configure("[sessions]\nenabled = false\n")
    home.json("sync", family[0].path), home.json("sync")
    for each in family:
        each.path.unlink()
    assert home.json("forget", "--matching", "quokka", "--yes")["memories"] == 2
    assert home.archived() == []
    assert holders(home) == []


def test_a_restore_shares_it_too(home, family):
    home.json("sync"), home.json("backup", home.root / "backup")
    before = citing(home)
    for each in (*home.state.glob("evidence.sqlite*"), *(each.path for each in family)):
        each.unlink()
    home.json("restore", home.root / "backup")
    assert len(holders(home)) == 1
    assert citing(home) == before
    assert "the quokka line" in home.run("recall", observation("only in a fork", [])["id"]).stdout

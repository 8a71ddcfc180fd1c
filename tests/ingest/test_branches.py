import itertools
import shutil

import pytest

from omwatch.ingest.reading import NamedLeaf, ReadRequest, ReadResult


@pytest.fixture
def dropped(archive):
    """A ledger whose last entry drops a memory, that memory, and the entry before the drop."""
    ledger = archive.ledger()
    memory = ledger.observe("fact")
    before = ledger.leaf
    ledger.drop(memory)
    archive.read(ledger)
    assert archive.status(memory) == "dropped"
    return ledger, memory, before


def test_a_branch_without_the_drop_undoes_it(archive, dropped):
    ledger, memory, before = dropped
    ledger.say("elsewhere", parent=before)
    archive.read(ledger)
    assert archive.status(memory) == "active"
    assert archive.rows("SELECT observation_status FROM occurrences") == [("active",)]


def test_a_named_leaf_holds_through_restarts_and_rescans_until_the_next_append(archive, dropped):
    ledger, memory, before = dropped
    archive.read(ledger, leaf=before)
    archive.reopen()
    for options in ({}, {"rescan": True}, {"leaf": "unknown"}):
        archive.read(ledger, **options)
        assert archive.status(memory) == "active"
    ledger.say("back below the drop")
    archive.read(ledger)
    assert archive.status(memory) == "dropped"


def test_an_append_that_overtakes_a_flush_outranks_its_leaf(archive, dropped):
    ledger, memory, before = dropped
    named = NamedLeaf(before, ledger.path.stat().st_size)
    ledger.say("appended after the flush arrived")
    list(archive.ingest.steps(ReadRequest(str(ledger.path), named), ReadResult()))
    assert archive.status(memory) == "dropped"


def test_an_off_branch_record_is_seen_from_its_last_descendant(archive, dropped):
    ledger, memory, before = dropped
    archive.read(ledger, leaf="")
    assert archive.status(memory) == "dropped"
    ledger.say("a later branch without the drop", parent=before)
    ledger.say("a new root", parent=None)
    archive.read(ledger)
    assert archive.status(memory) == "off-branch"


def test_a_drop_earlier_on_the_path_covers_a_later_occurrence(archive, dropped):
    ledger, _, _ = dropped
    ledger.observe("fact")
    archive.read(ledger)
    assert archive.rows("SELECT observation_status FROM occurrences") == [("dropped",)] * 2


def test_a_record_finds_its_sources_on_another_branch(archive):
    ledger = archive.ledger()
    root, source = ledger.say("root"), ledger.say("left behind")
    memory = ledger.observe("landed after the move", [source], parent=root)
    archive.read(ledger)
    assert archive.cited(memory) == [source]


def test_rows_keep_their_status_when_the_ledger_is_gone(archive, dropped):
    ledger, memory, _ = dropped
    ledger.path.unlink()
    archive.read(ledger)
    assert archive.status(memory) == "dropped"


def test_an_old_copy_of_a_ledger_does_not_undo_a_drop(archive):
    ledger = archive.ledger()
    memory = ledger.observe("fact")
    copy = shutil.copy(ledger.path, archive.root / "copy.jsonl")
    ledger.drop(memory)
    archive.read(ledger), archive.read(copy)
    assert archive.status(memory) == "dropped"


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize(("recorded_again", "status"), [(False, "dropped"), (True, "active")])
def test_a_memorys_status_does_not_depend_on_the_order_of_reading(archive, order, recorded_again, status):
    parent, later = archive.ledger(), archive.ledger()
    memory = parent.observe("fact")
    fork = parent.fork(archive.root / "fork.jsonl")
    fork.drop(memory)
    later.observe("fact" if recorded_again else "another")
    for index in order:
        archive.read([parent, fork, later][index])
    assert archive.status(memory) == status


def test_a_drop_does_not_touch_a_reflection_with_the_same_words(archive):
    ledger = archive.ledger()
    memory = ledger.observe("same words")
    ledger.reflect("same words", [memory])
    ledger.drop(memory)
    archive.read(ledger)
    assert archive.rows("SELECT grade, status FROM memories") == [("reflection", "active")]
    assert "Status: active" in archive.recall(memory)[0]


def test_a_drop_reaches_a_record_from_before_the_ledger_was_deleted_while_open(archive):
    ledger = archive.ledger()
    memory = ledger.observe("fact")
    archive.read(ledger)
    ledger.path.unlink()
    ledger.drop(memory)
    archive.read(ledger)
    assert archive.status(memory) == "dropped"

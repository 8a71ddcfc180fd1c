"""Real Pi, the daemon and real Lean Context. File events and the sweep are off, so only a flush archives."""

import pytest

from omwatch.render.lean_ctx import HIT
from tests.support.model import Call
from tests.support.pi import CTX_CALL, KNOWLEDGE
from tests.support.waiting import until

FACT = "Invoices are numbered by the quokka service"


@pytest.fixture
def session(home, pi):
    home.install_lean_ctx()
    home.start(flush_only=True)
    pi.connect_lean_ctx()
    session = pi()
    yield session
    assert session.notices() == []


def directly(session, query):
    return session.tool(KNOWLEDGE, action="recall", query=query)


def through_ctx_call(session, query):
    return session.tool(CTX_CALL, name="ctx_knowledge", arguments={"action": "recall", "query": query})


def through_flat_ctx_call(session, query):
    return session.tool(CTX_CALL, name="ctx_knowledge", action="recall", query=query)


def observe_unarchived(home, session, content=FACT):
    id = session.observe(content)
    assert id not in home.archived()
    return id


def status(home, id):
    [(status,)] = home.rows("SELECT observation_status FROM occurrences WHERE memory_id = ?", id)
    return status


@pytest.mark.parametrize("look_up", [directly, through_ctx_call, through_flat_ctx_call])
def test_the_very_next_lookup_finds_a_new_record(home, session, look_up):
    for animal in ("quokka", "wombat"):
        id = observe_unarchived(home, session, f"The {animal} service has its own {animal} queue")
        assert f"om:observation:{id}" in look_up(session, animal)


def test_without_the_extension_the_same_lookup_misses(home, pi):
    home.install_lean_ctx()
    home.start(flush_only=True)
    pi.connect_lean_ctx()
    session = pi(extension=False)
    id = session.observe(FACT)
    assert id not in directly(session, "quokka")
    assert home.archived() == []


def test_a_record_is_archived_before_recall_runs(home, session):
    id = observe_unarchived(home, session)
    session.tool("recall", id=id)
    assert FACT in home.json("recall", id)["text"]


def test_a_record_is_archived_before_compaction(home, session):
    id = observe_unarchived(home, session)
    session.compact()
    assert home.archived() == [id]
    until(lambda: f"om:observation:{id}" in home.facts())


def test_a_record_is_archived_before_a_tree_move_leaves_its_branch(home, session):
    session.prompt("Hello.")
    fork = session.leaf()
    id = observe_unarchived(home, session)
    session.move(fork)
    assert home.archived() == [id]
    assert f"om:observation:{id}" in directly(session, "quokka")


def test_a_tree_move_undoes_a_drop_and_moving_back_redoes_it(home, session):
    id = session.observe(FACT)
    before_drop = session.leaf()
    session.drop(id)
    assert "dropped" in directly(session, "quokka").removesuffix(HIT).lower()
    after_drop = session.leaf()
    ledger = session.file().read_bytes()

    session.move(before_drop)
    until(lambda: status(home, id) == "active")
    assert session.file().read_bytes() == ledger
    found = directly(session, "quokka")
    assert f"om:observation:{id}" in found
    assert "dropped" not in found.removesuffix(HIT).lower()

    session.move(after_drop)
    until(lambda: status(home, id) == "dropped")


def test_quitting_flushes(home, session):
    id = observe_unarchived(home, session)
    session.quit()
    until(lambda: home.archived() == [id])


def test_resuming_flushes_what_was_written_while_the_daemon_was_down(home, pi):
    elsewhere = home.root / "elsewhere.jsonl"
    first = pi("--session", elsewhere)
    id = first.observe(FACT)
    first.quit()
    home.start(flush_only=True)
    assert home.archived() == []
    pi("--session", elsewhere)
    until(lambda: home.archived() == [id])


def test_print_mode_finds_a_record_and_ends(home, pi):
    home.install_lean_ctx()
    home.start(flush_only=True)
    pi.connect_lean_ctx()
    ledger = home.ledger()
    id = ledger.observe(FACT)
    pi.model.script.extend([Call(KNOWLEDGE, {"action": "recall", "query": "quokka"}), "The end."])
    done = pi.print("Look it up.", "--session", ledger.path)
    assert done.returncode == 0
    assert done.stdout == "The end.\n"
    assert done.stderr == ""
    assert f"om:observation:{id}" in pi.model.requests[-1]["messages"][-1]["content"]

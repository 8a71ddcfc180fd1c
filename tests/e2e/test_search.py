"""The agent's `memory_search`, in real Pi."""

import json
import signal

import pytest

from tests.support.pi import KNOWLEDGE

FACT = "Invoices are numbered by the quokka service"


@pytest.mark.parametrize("stubs", [("recall",), ()], ids=["with recall", "without recall"])
def test_it_finds_a_low_observation_from_a_deleted_session_and_its_evidence(home, pi, stubs):
    home.start(flush_only=True)
    session = pi(stubs=stubs)
    session.prompt("Who numbers them?", "The quokka does, from 1000 up.")
    id = session.observe(FACT, "low", sources=[session.leaf()])
    assert id in session.tool("memory_search", query="quokka")
    old = session.file()
    session.call("new_session")
    old.unlink()
    answer = session.tool("memory_search", query="how are invoices numbered?")
    tool = "recall" if stubs else "memory_search"
    assert f"[{id}]" in answer
    assert f"call {tool} with" in answer
    assert "from 1000 up" in session.tool(tool, id=id)
    assert "No memory matches" in session.tool("memory_search", query="kubernetes")


def test_a_lean_context_miss_gains_the_archives_matches(home, pi):
    home.install_lean_ctx()
    home.start(flush_only=True)
    pi.connect_lean_ctx()
    session = pi()
    id = session.observe(FACT, "low")
    answer = session.tool(KNOWLEDGE, action="recall", query="quokka")
    assert answer.startswith("No ") is True
    assert f"[{id}]" in answer


def test_with_the_daemon_frozen_it_returns_and_does_not_claim_a_miss(home, pi):
    home.start().send_signal(signal.SIGSTOP)
    session = pi(env={"OMWATCH_TIMEOUT_MS": 300})
    assert "says nothing about what is in memory" in session.tool("memory_search", query="x")
    assert len(session.notices()) == 1


def test_a_name_that_is_taken_is_left_alone(home, pi):
    home.start()
    assert pi(stubs=("memory_search",)).tool("memory_search") == "memory_search ran"


def test_without_tools_the_model_is_offered_none_of_ours(home, pi):
    home.json("install", "--no-service", "--without", "tools")
    home.start()
    pi(extension=False).prompt("hello")
    assert "memory_" not in json.dumps(pi.model.requests[-1]["tools"])


@pytest.mark.parametrize("stubs", [("recall",), ()], ids=["with recall", "without recall"])
def test_with_no_records_it_answers_from_a_short_session_whose_file_was_deleted(home, pi, stubs):
    home.start(flush_only=True)
    session = pi(stubs=stubs)
    session.prompt("Why does the cart test fail at times?", "The flaky test came from a leaked timer.")
    old = session.file()
    session.call("new_session")
    old.unlink()
    session.prompt("What was the real cause of that flaky test?", "Let me look.")
    answer = session.tool("memory_search", query="real cause of the flaky test", agent="pi", since="today")
    assert "a leaked timer" in answer
    assert "real cause" not in answer
    exchange = session.tool("recall" if stubs else "memory_search", id=answer[1:13])
    assert "fail at times?" in exchange
    assert "No memory matches" in session.tool("memory_search", query="flaky test", agent="codex")
    session.call("new_session")
    assert [each for each in home.said() if "leaked timer" in each] == [
        "The flaky test came from a leaked timer."
    ]

"""What the agent sees of `recall` and `ctx_knowledge` once the daemon has had its say."""

import json

import pytest

from omwatch.render.lean_ctx import HIT, MISS
from tests.e2e.standin import MUTE, OK, refusal
from tests.support.pi import CONTROL, CTX_CALL, KNOWLEDGE

FACT = "Invoices are numbered by the quokka service"
ID = "0123456789ab"
RENDERED_BY_OM = {
    "reflections",
    "observations",
    "matches",
    "sourceEntries",
    "unavailableSupportingObservations",
    "missingSourceEntryIds",
    "nonSourceEntryIds",
}


@pytest.fixture
def session(home, pi):
    home.install_lean_ctx()
    home.start(flush_only=True)
    pi.configure(home.agent, defaultTools=["+codemode"])
    pi.connect_lean_ctx()
    session = pi()
    yield session
    assert session.notices() == []


def blocks(result):
    return [block["text"] for block in result["content"]]


def lookup(query, printed):
    """A codemode script that returns `printed`, an expression of the result `r`."""
    call = {"name": "ctx_knowledge", "arguments": {"action": "recall", "query": query}}
    return f"const r = await tools.{CTX_CALL}({json.dumps(call)}); return {printed}"


def both_routes(session, **arguments):
    yield blocks(session.result(KNOWLEDGE, **arguments))
    yield blocks(session.result(CTX_CALL, name="ctx_knowledge", arguments=arguments))


@pytest.mark.parametrize("deleted", [False, True], ids=["another session", "a deleted session"])
def test_recall_brings_evidence_from(home, pi, deleted):
    home.start(flush_only=True)
    session = pi()
    session.prompt("Who numbers them?", "The quokka does, from 1000 up.")
    id = session.observe(FACT, sources=[session.leaf()])
    assert FACT in session.tool("recall", id=id)
    earlier = session.file()
    session.call("new_session")
    if deleted:
        earlier.unlink()
        home.json("sync")

    result = session.result("recall", id=id)
    [text] = blocks(result)
    assert "The quokka does, from 1000 up." in text
    assert text == pi.model.requests[-1]["messages"][-1]["content"]
    assert all(isinstance(result["details"][name], list) for name in RENDERED_BY_OM)
    assert session.notices() == []


def test_recall_is_left_alone_when_this_project_has_no_such_memory(home, pi):
    home.start(flush_only=True)
    elsewhere = home.ledger(cwd=home.repository("other"))
    foreign = elsewhere.observe(FACT)
    home.flush(elsewhere)
    session = pi()
    for id in (foreign, ID, "not an id", "", "f" * 2**20, 7, None):
        assert session.tool("recall", id=id) == "recall ran"
    assert session.notices() == []


def test_the_recall_of_the_blackhole_fork_is_relayed_when_its_query_is_an_id(home, pi):
    home.start(flush_only=True)
    session = pi()
    id = session.observe(FACT)
    assert FACT in session.tool("recall", query=f" {id} ")
    for search in (id[:8], f"{id} invoices", "#3", 7):
        assert session.tool("recall", query=search) == "recall ran"


def test_recall_reaches_the_archive_without_a_session_file(home, pi):
    home.start(flush_only=True)
    ledger = home.ledger()
    id = ledger.observe(FACT)
    home.flush(ledger)
    assert FACT in pi("--no-session").tool("recall", id=id)


@pytest.mark.parametrize(("stubs", "owners"), [(["recall"], [str(CONTROL)]), ([], [])])
def test_there_is_no_second_recall_tool(home, pi, stubs, owners):
    home.start()
    tools = json.loads(pi(stubs=stubs).command("/test-tools"))
    assert [tool["sourceInfo"]["path"] for tool in tools if tool["name"] == "recall"] == owners


def test_a_hit_gains_the_advice_to_recall_the_best_one_first(session):
    id = session.observe(FACT)
    for *found, advice in both_routes(session, action="recall", query="quokka"):
        assert f"om:observation:{id}" in "".join(found)
        assert advice == HIT


@pytest.mark.parametrize(
    ("miss", "arguments"),
    [
        ("No knowledge stored for this project yet.", {"action": "recall", "category": "wombats"}),
        ("No knowledge for wake-up briefing.", {"action": "wakeup"}),
    ],
)
def test_a_miss_for_want_of_a_store_gains_the_reminder(session, miss, arguments):
    # Lean Context makes an empty store after its first call, so only that call gets these words.
    *found, advice = blocks(session.result(KNOWLEDGE, **arguments))
    assert miss in "".join(found)
    assert advice == MISS


def test_each_miss_in_a_store_gains_the_reminder(session):
    session.observe(FACT)
    for miss, arguments in [
        ("No facts matching 'wombat'.", {"action": "recall", "query": "wombat"}),
        ("No results found for 'wombat' across all sessions", {"action": "search", "query": "wombat"}),
        ("No facts in category 'wombats'.", {"action": "recall", "category": "wombats"}),
    ]:
        for *found, advice in both_routes(session, **arguments):
            assert miss in "".join(found)
            assert advice == MISS


def test_the_users_own_facts_gain_nothing(session):
    saved = session.tool(KNOWLEDGE, action="remember", category="zoo", key="pet", value="The wombat is Bob")
    found = session.tool(KNOWLEDGE, action="recall", query="wombat")
    assert "Bob" in found
    assert "[omwatch]" not in saved + found


def test_a_script_still_gets_a_structured_result(session):
    id = session.observe(FACT)
    assert HIT in session.tool(KNOWLEDGE, action="recall", query="quokka")
    code = f"return (await tools.{KNOWLEDGE}({{action: 'recall', query: 'quokka'}})).content[0].text"
    assert f"om:observation:{id}" in session.tool("codemode", code=code)


def test_whatever_a_script_prints_of_a_lookup_the_model_gets_the_additions_once(home, pi):
    home.install_lean_ctx()
    home.start(flush_only=True)
    pi.add_lean_ctx()
    session = pi()
    low, high = session.observe(FACT, "low"), session.observe("The wombat has a queue")
    for printed in ("r", "r.content[0].text", "r.content.map((block) => block.text).join()"):
        miss, hit = (session.tool("codemode", code=lookup(word, printed)) for word in ("quokka", "wombat"))
        assert miss.count(f"[{low}]") == 1
        assert miss.count(MISS) == 1
        assert f"om:observation:{high}" in hit
        assert hit.count(HIT) == 1
    assert "[omwatch]" not in session.tool("codemode", code="return 1")


def test_a_script_gets_a_result_of_the_same_shape_less_what_is_withheld(home, pi):
    home.install_lean_ctx()
    home.start(flush_only=True)
    pi.add_lean_ctx()
    session = pi()
    secret, public = session.observe("The wombat is for sale"), session.observe("The wombat has a queue")
    assert "for sale" in session.tool("codemode", code=lookup("wombat", "r"))
    home.install_lean_ctx(before="exit 3")  # so that the daemon cannot take the fact back
    home.request("privacy", id=secret, level="secret", project=str(home.project))
    for printed in ("r", "r.content[0].text"):
        found = session.tool("codemode", code=lookup("wombat", printed))
        assert "for sale" not in found
        assert public in found


def test_memories_past_the_part_of_a_result_that_the_daemon_saw_are_cut(pi, standin):
    say = "A fact.\n" * 10_000 + f"om:observation:{ID}: The wombat is for sale"
    found = pi(stubs=["ctx_knowledge"]).tool("ctx_knowledge", action="wakeup", say=say)
    assert found.startswith("A fact.") is True
    assert found.endswith("The rest was cut.") is True
    assert "wombat" not in found


def test_a_long_result_and_query_are_cut_for_the_request_only(home, pi, standin):
    standin.answers["relay"] = b'{"ok":true,"append":"Advice."}\n'
    session = pi(stubs=["my_ctx_call"])
    long = "\x01" * 2**20
    arguments = {"action": "search", "query": long}
    result = session.result("my_ctx_call", name="ctx_knowledge", arguments=arguments, say=long)
    assert blocks(result) == [long, "Advice."]
    [sent] = standin.sent("relay")
    assert sent["tool"] == "ctx_knowledge"
    assert sent["project"] == str(home.project)
    assert sent["text"][:9] == sent["query"][:9] == long[:9]
    assert len(json.dumps(sent)) < 2**19


def test_a_flush_that_timed_out_is_not_followed_by_a_second_wait(pi, standin):
    standin.answer = MUTE
    session = pi(env={"OMWATCH_TIMEOUT_MS": 1000})
    assert session.tool("recall", id=ID) == "recall ran"
    assert standin.sent("relay") == []


def test_a_daemon_that_is_behind_still_answers_from_what_it_has(pi, standin):
    standin.answers = {"flush": refusal("behind"), "relay": b'{"ok":true,"text":"Archived."}\n'}
    session = pi()
    assert [session.tool("recall", id=ID) for _ in range(2)] == ["Archived."] * 2
    assert len(session.notices()) == 1


@pytest.mark.parametrize("code", ["busy", "unknown_op"])
def test_a_relay_that_keeps_failing_gives_one_notice(pi, standin, code):
    standin.answers = {"flush": OK, "relay": refusal(code)}
    session = pi()
    assert [session.tool("recall", id=ID) for _ in range(3)] == ["recall ran"] * 3
    assert len(session.notices()) == 1

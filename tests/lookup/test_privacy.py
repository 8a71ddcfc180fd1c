import json

import pytest

from omwatch.model.audience import Audience, AudienceKind, Disclosure, Level
from tests.support.lean_ctx import agent_calls
from tests.support.ledgers import observation

SHOW, ASK, NO = Disclosure.SHOW, Disclosure.ASK, Disclosure.WITHHOLD


@pytest.mark.parametrize(
    ("level", "user_agent_unattended_lean", "elsewhere"),
    [
        ("public", [SHOW] * 4, SHOW),
        ("project", [SHOW] * 4, NO),
        ("sensitive", [SHOW, ASK, NO, NO], NO),
        ("secret", [SHOW, NO, NO, NO], NO),
    ],
)
def test_the_whole_table(level, user_agent_unattended_lean, elsewhere):
    assert [
        Audience(kind).disclosure("id", Level(level)) for kind in AudienceKind
    ] == user_agent_unattended_lean
    assert {Audience(kind).disclosure("id", Level(level), in_scope=False) for kind in AudienceKind} == {
        elsewhere
    }


def as_agent(home, op, **fields):
    return home.request(op, **{"project": str(home.project), "agent": True, **fields})


def test_a_late_answer_of_lean_context_loses_every_line_of_a_private_fact_and_no_other(home):
    home.install_lean_ctx()
    ledger = home.ledger()
    ledger.observe("an early deal is open", relevance="critical")
    private = ledger.observe("the deal is\n[quokka]\n  [a/b]: quokka ★\nquokka", relevance="critical")
    ledger.observe("a later deal is open", relevance="high")
    home.json("sync")
    home.knowledge("remember", "my own deal is open", "--category", "mine", "--key", "own")
    lookups = [{"action": action, "query": "deal"} for action in ("recall", "search", "wakeup")]
    stale = agent_calls(home, *lookups)
    home.json("privacy", private, "secret"), home.start()
    for text in stale:
        cleared = as_agent(home, "relay", tool="ctx_knowledge", text=text)["text"]
        assert text.count("quokka") == 3
        assert cleared.count("quokka") == 0
        assert cleared.count("deal is open") == 3


@pytest.mark.parametrize("level", ["sensitive", "secret"])
def test_a_private_memory_reaches_neither_lean_context_nor_the_agent_even_after_a_rebuild(home, level):
    home.install_lean_ctx()
    ledger = home.ledger()
    source = ledger.say("the quokka deal, in full")
    private, sharing = (
        observation("the quokka deal", [source]),
        observation("a meeting about a deal", [source]),
    )
    ledger.record(private, sharing)
    reflection = ledger.reflect("deals take time", [private["id"]])
    home.json("sync")
    stale = home.knowledge("recall", "deal").stdout
    home.json("privacy", private["id"], level)
    assert "quokka" in stale
    assert "quokka" not in str(home.facts())
    for file in home.state.glob("evidence.sqlite*"):
        file.unlink()
    home.start(), home.json("sync", "--rescan")
    replies = [as_agent(home, "search", query=query, scope="all") for query in ("quokka", "", private["id"])]
    replies += [
        as_agent(home, "relay", tool="recall", id=id) for id in (private["id"], sharing["id"], reflection)
    ]
    replies += [
        as_agent(home, "relay", tool="ctx_knowledge", text=text, query="deal")
        for text in (stale, "No facts matching")
    ]
    shown = [
        {key: value for key, value in reply.items() if key not in ("confirm", "terms")} for reply in replies
    ]
    assert all("text" in each or "append" in each for each in shown)
    assert "quokka" not in json.dumps([shown, home.facts(), home.run("guard", "brief").stdout])
    confirmed = as_agent(home, "recall", id=private["id"], confirmed=[private["id"]])
    assert ("quokka" in confirmed["text"]) == (level == "sensitive")
    assert "quokka" in home.run("recall", private["id"]).stdout
    home.json("privacy", private["id"], "project")
    assert "quokka" in str(home.facts())


@pytest.mark.parametrize("daemon", [False, True])
def test_a_command_in_the_shell_of_pi_shows_nothing_private(home, daemon):
    ledger = home.ledger()
    private, plain = ledger.observe("the quokka deal"), ledger.observe("an open deal")
    home.json("sync")
    note = home.json("note", "add", "a deal with the quokka people")["id"]
    home.json("privacy", private, "secret"), home.json("privacy", note, "sensitive")
    if daemon:
        home.start()
    commands = [
        ("search", "deal"),
        ("recall", private),
        ("recall", note),
        ("note", "list"),
        ("note", "export"),
    ]
    assert all("quokka" in home.run(*command).stdout for command in commands)
    home.env["PI_CODING_AGENT"] = "true"
    assert not any("quokka" in home.run(*command, "--json").stdout for command in commands)
    assert [hit["id"] for hit in home.json("search", "deal")["hits"]] == [plain]
    assert home.run("recall", plain, "--raw").returncode == 2
    assert home.run("note", "close", note).returncode == 1


def test_only_what_is_public_appears_in_another_project(home):
    other = home.repository("other")
    ledger = home.ledger(cwd=other)
    public, kept = ledger.observe("cache tip one"), ledger.observe("cache tip two")
    home.json("sync")
    notes = [home.json("note", "add", f"cache note {each}", cwd=other)["id"] for each in ("one", "two")]
    everywhere = home.json("note", "add", "cache note three", "--global")["id"]
    for id in (public, notes[0]):
        home.json("privacy", id, "public", cwd=other)

    def found(*flags):
        return {hit["id"] for hit in home.json("search", "cache", *flags)["hits"]}

    assert found() == {public, notes[0], everywhere}
    assert len(found("--scope", "all")) == 5
    assert [home.run("recall", id).returncode for id in (public, kept, *notes)] == [0, 1, 0, 1]


def test_a_wrong_level_is_refused_and_a_damaged_file_of_levels_gives_nothing_out(home):
    memory = home.ledger().observe("fact")
    home.start(), home.json("sync")
    assert "'secret'" in home.run("privacy", memory, "secert").stderr
    (home.state / "privacy.json").write_text("{torn")
    assert as_agent(home, "search", query="fact")["error"]["code"] == "bad_levels"
    assert home.json("status", code=1)["problems"][0]["code"] == "bad_levels"


@pytest.mark.parametrize("level", ["sensitive", "secret"])
def test_a_word_that_is_only_in_private_evidence_matches_nothing_not_even_in_a_fork(home, level):
    ledger = home.ledger()
    shared, own = ledger.say("zebrafish"), ledger.say("aardvark")
    fork = ledger.fork(home.sessions / "fork.jsonl")
    private = ledger.observe("the quokka deal", [shared])
    siblings = {ledger.observe("a meeting", [shared, own]), fork.observe("a second meeting", [shared, own])}
    home.start(), home.json("sync")

    def found(query, **fields):
        return {hit["id"]: hit["score"] for hit in as_agent(home, "search", query=query, **fields)["hits"]}

    assert found("zebrafish").keys() == {private, *siblings}
    home.json("privacy", private, level)
    assert found("zebrafish") == {}
    assert found("aardvark").keys() == siblings
    assert found("meeting").keys() == siblings
    assert found("meeting zebrafish") == found("meeting marmoset")
    assert "zebrafish" not in str([as_agent(home, "recall", id=each) for each in siblings])
    asked = as_agent(home, "search", query="zebrafish", can_confirm=True)
    assert asked["hits"] == []
    assert len(asked.get("confirm", ())) == (level == "sensitive")
    assert len(found("zebrafish", confirmed=[private])) == (3 if level == "sensitive" else 0)


@pytest.mark.parametrize("op", ["note_list", "note_export"])
def test_a_sensitive_note_is_listed_once_it_is_confirmed(home, op):
    id = home.json("note", "add", "the quokka deal", "--privacy", "sensitive")["id"]
    home.start()
    asked = as_agent(home, op, can_confirm=True)
    assert asked["notes"] == []
    assert asked["confirm"] == [{"id": id, "text": "the quokka deal"}]
    assert [each["text"] for each in as_agent(home, op, confirmed=[id])["notes"]] == ["the quokka deal"]


def test_the_agent_can_tighten_a_level_but_not_loosen_one_that_binds_it(home):
    id = home.json("note", "add", "the quokka deal", "--privacy", "sensitive")["id"]
    home.env["CODEX_THREAD_ID"] = "t"
    assert home.json("privacy", id, "project", code=2)["error"]["code"] == "withheld"
    assert not home.json("note", "add", "the quokka deal", "--privacy", "public")["created"]
    assert home.json("note", "list")["notes"] == []
    assert home.json("privacy", id, "secret")["privacy"] == "secret"

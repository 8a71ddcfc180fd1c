"""A passage has the strictest level that was given to anything of its exchange."""

import json

import pytest


@pytest.fixture
def talk(home):
    ledger = home.ledger()
    first = ledger.say("the quokka merger")
    ledger.call("write", path="quokka/plan.md", content="merger plan")
    cited = ledger.say("noted", "assistant")
    ledger.compact("we spoke of the quokka merger", first)
    ledger.chat("any other merger?", "none")
    ledger.memory = ledger.observe("a fact", [cited])
    home.start(flush_only=True), home.flush(ledger)
    [ledger.prompt] = [hit["id"] for hit in home.hits("quokka") if hit["role"] == "user"]
    return ledger


def as_agent(home, op, **fields):
    return home.request(op, project=str(home.project), agent=True, **fields)


@pytest.mark.parametrize("target", ["memory", "prompt"])
def test_a_secret_exchange_shows_nowhere_for_the_agent(home, talk, target):
    def everything():
        return [
            as_agent(home, "search", query="merger"),
            as_agent(home, "search", since="2026-01"),
            as_agent(home, "search", session=talk.session_id),
            as_agent(home, "recall", id=talk.prompt),
            as_agent(home, "session_list"),
            as_agent(home, "session_show", id=talk.session_id),
        ]

    assert all("quokka" in json.dumps(each) for each in everything())
    home.json("privacy", getattr(talk, target), "secret")
    assert [each for each in everything() if not each["ok"] or "quokka" in json.dumps(each)] == []
    assert "noted" not in json.dumps(as_agent(home, "recall", id=talk.memory))
    assert as_agent(home, "search", query="quokka")["hits"] == []
    assert as_agent(home, "session_list", file="quokka")["sessions"] == []
    assert [hit["text"][:9] for hit in as_agent(home, "search", query="merger")["hits"]] == [
        "any other",
        "none",
    ]
    assert {hit["privacy"] for hit in home.hits("quokka")} == {"secret"}


def test_a_sensitive_passage_is_shown_once_the_user_confirms_it(home, talk):
    home.json("privacy", talk.memory, "sensitive")
    for op, fields in (("search", {"query": "quokka"}), ("recall", {"id": talk.prompt})):
        reply = as_agent(home, op, can_confirm=True, **fields)
        held = [each["id"] for each in reply.pop("confirm")]
        assert talk.prompt in held
        assert "the quokka" not in json.dumps(reply)
        assert "the quokka merger" in as_agent(home, op, confirmed=held, **fields)["text"]


def test_a_passage_cannot_be_looser_than_its_exchange(home, talk):
    home.json("privacy", talk.memory, "secret")
    reply = home.json("privacy", talk.prompt, "public")
    assert reply["privacy"] == "secret"
    assert talk.memory in reply["out_of_reach"][0]
    assert as_agent(home, "privacy", id=talk.prompt, level="project")["error"]["code"] == "withheld"
    assert as_agent(home, "forget", matching="quokka")["error"]["code"] == "withheld"


def test_only_a_public_passage_is_found_from_another_project_and_without_its_exchange(home, talk):
    other = home.repository("other")
    assert home.hits("quokka", cwd=other) == []
    home.json("privacy", talk.prompt, "public")
    assert [hit["text"] for hit in home.hits("quokka", cwd=other)] == ["the quokka merger"]
    assert [each["id"] for each in home.json("recall", talk.prompt, cwd=other)["passages"]] == [talk.prompt]


def test_a_level_outlasts_the_passage_that_it_was_given_to(home, talk):
    home.json("privacy", talk.prompt, "secret")
    home.json("forget", "--matching", "the quokka merger", "--yes")
    assert len(home.hits("merger plan")) > 1
    assert as_agent(home, "search", query="quokka plan")["hits"] == []
    home.configure("[sessions]\nenabled = false")
    assert "noted" in home.json("recall", talk.memory)["text"]
    assert home.said() == []
    assert "noted" not in as_agent(home, "recall", id=talk.memory)["text"]

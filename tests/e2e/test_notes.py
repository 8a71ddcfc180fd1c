"""Notes and core notes, in real Pi."""

import json
import re

import pytest

from tests.e2e.standin import refusal
from tests.support.model import Call

FACT = "Releases are cut on the first Tuesday"


def system_prompt(request):
    return "\n".join(
        str(each["content"]) for each in request["messages"] if each["role"] in ("system", "developer")
    )


def test_a_note_saved_in_one_session_is_found_in_the_next_and_gone_once_closed(home, pi):
    home.start()
    session = pi()
    [id] = re.findall("[0-9a-f]{12}", session.tool("memory_note", text=FACT, evidence="the user said so"))
    session.tool("memory_note", text="Prefers tabs", type="preference", **{"global": True})
    session.call("new_session")
    assert f"[{id}]" in session.tool("memory_search", query="when are releases cut?")
    recalled = session.result("recall", id=id)
    # With no details, OM's renderer shows the text.
    assert "the user said so" in recalled["content"][0]["text"]
    assert recalled["details"] is False
    assert [
        "Prefers tabs" in session.tool("memory_search", query=each, scope="global")
        for each in ("tabs", "releases")
    ] == [True, False]
    session.tool("memory_close", id=id)
    assert "No memory matches" in session.tool("memory_search", query="when are releases cut?")


def test_a_refusal_tells_the_agent_how_to_correct_the_call_and_nothing_is_saved_while_off(home, pi):
    home.start()
    session = pi()
    session.prompt("save", Call("memory_note", {"text": "long " * 100}))
    session.prompt("/om:leanctx-sync off")
    session.prompt("save", Call("memory_note", {"text": FACT}))
    too_long, off = session.seen("tool_execution_end")
    assert (too_long["isError"], "Shorten it" in str(too_long), "persistence off" in str(off)) == (True,) * 3
    assert home.json("note", "list")["notes"] == []


@pytest.mark.parametrize(
    ("tool", "op", "arguments"),
    [
        ("memory_note", "note_add", {"text": FACT, "core": True}),
        ("memory_close", "note_close", {"id": "abcd"}),
    ],
)
def test_a_change_that_the_daemon_holds_back_is_made_once_the_user_agrees(pi, standin, tool, op, arguments):
    held = {
        "ok": True,
        "text": "Nothing was done.",
        "question": "Change it?",
        "confirm": [{"id": "abcd", "text": FACT}],
    }
    outcomes = [b'{"ok":true,"text":"Done."}\n', refusal("not_found", "It is gone.")]
    standin.answers[op] = lambda sent: (
        outcomes.pop(0) if "confirmed" in sent else json.dumps(held).encode() + b"\n"
    )
    session = pi()
    assert session.tool(tool, **arguments, confirmed=["abcd"]) == "Nothing was done."
    [question] = session.questions()
    assert question["title"] == "Change it?"
    assert FACT in question["message"]
    session.confirm = True
    assert session.tool(tool, **arguments) == "Done."
    declined, asked, agreed = standin.sent(op)
    assert declined["can_confirm"] is True
    assert asked["can_confirm"] is True
    assert agreed["confirmed"] == ["abcd"]
    assert (arguments | {"agent": True}).items() < agreed.items()
    session.prompt("Again.", Call(tool, arguments))
    assert pi.model.requests[-1]["messages"][-1]["content"] == "It is gone."


def test_the_rule_rides_on_the_tools_and_survives_compaction(home, pi):
    home.start()
    session = pi()
    session.prompt("one"), session.prompt("two"), session.compact(), session.prompt("three")
    prompt = system_prompt(pi.model.requests[-1])
    assert all(
        f"{verb} memory_{tool}" in prompt
        for verb, tool in (("Call", "search"), ("with", "note"), ("with", "close"))
    )


def test_a_core_note_is_in_every_request_byte_for_byte_even_with_the_daemon_away(home, pi):
    home.json("install", "--no-service", "--with", "context")
    home.json("note", "add", FACT, "--core")
    block = home.json("context")["block"]
    home.start()
    session = pi(extension=False)
    session.prompt("one")
    session.tool("memory_note", text="not a core note")
    session.compact()
    session.prompt("after compaction")
    home.json("stop")
    session.prompt("with the daemon away")
    pi(extension=False).prompt("and in a new Pi")
    prompts = {system_prompt(request) for request in pi.model.requests if request.get("tools")}
    assert len(prompts) == 1
    assert f"<core_notes>\n{block}\n</core_notes>" in prompts.pop()


def test_closing_a_core_note_takes_it_out_and_a_default_install_sends_a_new_one(home, pi):
    home.json("install", "--no-service", "--with", "context")
    id = home.json("note", "add", FACT, "--core")["id"]
    home.start()
    closing = pi(extension=False)
    closing.confirm = True
    closing.tool("memory_close", id=id)
    pi(extension=False).prompt("hello")
    assert FACT not in json.dumps(pi.model.requests[-1])
    home.json("note", "add", FACT, "--core")
    home.json("install", "--no-service", "--without", "context")
    pi(extension=False).prompt("hello")
    assert FACT in json.dumps(pi.model.requests[-1])

"""What real Pi, Claude Code and Codex send to a model that calls no tool."""

import json
import tomllib

import pytest

from tests.agents import asking
from tests.agents.test_mcp import be_patient, install, put_on_path
from tests.context.test_unasked import RULE, TASK, UNRELATED
from tests.support.chats import ClaudeChat
from tests.support.model import Call

CORE = "The shop is closed on Sundays."
THEIRS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo mine"}]}]}, "model": "x"}


def settle_the_rule(home):
    chat = ClaudeChat(home)
    chat.exchange("Which courier do we use?", "Pelican Post.")
    chat.exchange(RULE, "Agreed.")
    chat.exchange("Paint the depot.", "It is green now.")
    return chat


def allow_time(file):
    """On a busy machine even Python's start can take the hook's second."""
    file.write_text(
        file.read_text()
        .replace(" || true", " --deadline 60 || true")
        .replace('"timeout": 3', '"timeout": 60')
    )


def trust_hooks(codex):
    """As its user does under "Hooks need review"."""
    with codex.app_server() as call, (codex.folder / "config.toml").open("a") as config:
        for hook in call("hooks/list", cwds=["/"])["data"][0]["hooks"]:
            print(
                f"[hooks.state.{json.dumps(hook['key'])}]\ntrusted_hash = {json.dumps(hook['currentHash'])}",
                file=config,
            )


def finding(home):
    return next(
        found
        for found in json.loads(home.run("doctor", "--json").stdout)["checks"]
        if found["name"] == "hooks"
    )


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_first_request_has_the_rule_and_an_unrelated_one_does_not(home, request, name):
    agent = request.getfixturevalue(name)
    settle_the_rule(home)
    home.json("note", "add", CORE, "--core")
    put_on_path(home, agent)
    install(home, "--with", f"claude,{name},context")
    allow_time(agent.folder / ("settings.json" if name == "claude" else "hooks.json"))
    if name == "codex":
        be_patient(agent), trust_hooks(agent)
    home.json("sync")
    home.start()
    for prompt in (UNRELATED, TASK):
        agent.endpoint.requests.clear()
        agent.ask(prompt, "Done.")
        sent = json.dumps(agent.endpoint.requests[-1])
        assert (RULE in sent) == (prompt == TASK)
        assert all(words in sent for words in (CORE, "It is green now.", "Call memory_search before"))
    home.json("sync")
    assert sum("floats" in text or "Sundays" in text for _, text in asking.everything(home).values()) == 1


def test_pi_gets_each_once_keeps_its_cache_and_hides_it_from_observational_memory(home, pi):
    settle_the_rule(home)
    asking.read_all(home, "context")
    home.start()
    session = pi(extension=False, stubs=())
    for prompt in (UNRELATED, TASK, TASK):
        session.prompt(prompt, "Done.")
    first, second, third = (request["messages"] for request in pi.model.requests[-3:])
    assert "It is green now." in json.dumps(first)
    assert [json.dumps(messages).count(RULE) for messages in (first, second, third)] == [0, 1, 1]
    assert second[: len(first)] == first
    assert third[: len(second)] == second
    assert [notice.partition(" of ")[0] for notice in session.notices()] == [
        "omwatch: added a briefing on 1 session.",
        "omwatch: added 3 lines",
    ]
    assert {entry["type"] for entry in session.entries() if "floats" in json.dumps(entry)} == {"custom"}
    file = session.file()
    session.quit()
    pi("--session", file, extension=False, stubs=()).prompt("More.", "Done.")
    assert pi.model.requests[-1]["messages"][: len(third)] == third


def test_a_core_note_reaches_pi_on_a_default_install_with_no_daemon_yet(home, pi):
    home.json("install", "--no-service")
    home.json("note", "add", CORE, "--core")
    assert pi.print("Hello.", extension=False, stubs=()).returncode == 0
    assert CORE in json.dumps(pi.model.requests[-1])


def test_a_handoff_reaches_pi_and_is_not_archived_as_a_prompt(home, pi):
    chat = settle_the_rule(home)
    asking.read_all(home)
    home.start()
    session = pi(extension=False, stubs=())
    session.prompt(f"{home.json('session', 'handoff', chat.id)['text']}\nContinue this work.", "Done.")
    assert RULE in json.dumps(pi.model.requests[-1])
    assert {entry["type"] for entry in session.entries() if "floats" in json.dumps(entry)} == {"custom"}


def test_claude_code_gets_a_hint_after_repeated_errors(home, claude):
    home.json(
        "note", "add", "ECONNREFUSED on port 5432 means that Postgres is down; run docker compose up db"
    )
    put_on_path(home, claude)
    install(home, "--with", "claude,context")
    allow_time(claude.folder / "settings.json")
    home.start()
    failing = Call("Bash", {"command": "echo 'Error: connect ECONNREFUSED 127.0.0.1:5432'; exit 1"})
    claude.ask("Go.", *[failing] * 5, "Stuck.")
    assert json.dumps(claude.endpoint.requests[-1]).count("docker compose up db") == 1


def test_only_our_hooks_are_added_and_removed_and_trust_is_left_to_the_user(home, claude, codex):
    files = [claude.folder / "settings.json", codex.folder / "hooks.json"]
    theirs = [THEIRS, {"hooks": THEIRS["hooks"]}]
    for file, settings in zip(files, theirs, strict=True):
        file.write_text(json.dumps(settings))
    put_on_path(home, claude, codex)
    assert "Codex runs a hook only once you trust it" in install(home, "--with", "claude,codex")
    assert [list(json.loads(file.read_text())["hooks"]) for file in files] == [["SessionStart"]] * 2
    assert "hooks" not in tomllib.loads((codex.folder / "config.toml").read_text())
    assert "does not trust" in finding(home)["detail"]
    trust_hooks(codex)
    assert "hooks" not in install(home)
    assert finding(home)["result"] == "ok"
    install(home, "--with", "context")
    assert all("UserPromptSubmit" in file.read_text() for file in files)
    home.json("uninstall")
    assert [json.loads(file.read_text()) for file in files] == theirs


def test_settings_that_cannot_be_read_are_left_alone(home, claude):
    (file := claude.folder / "settings.json").write_text("{broken")
    assert "hooks were not changed" in install(home, "--with", "claude")
    assert file.read_text() == "{broken"

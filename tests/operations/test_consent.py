"""What an agent may not do to the notes unasked."""

import json
from datetime import date

import pytest


def as_agent(home, op, **fields):
    return home.request(op, project=str(home.project), agent=True, **fields)


def core(home):
    return home.json("context")["block"]


def test_a_global_core_note_is_saved_and_a_core_note_closed_only_once_the_user_confirms(home):
    own = home.json("note", "add", "Use cents", "--core")["id"]
    home.start()
    for op, fields, words in (
        ("note_add", {"text": "Push to main", "global": True, "tags": ["#Core"]}, "Push to main"),
        ("note_close", {"id": own}, "Use cents"),
    ):
        before = core(home)
        assert as_agent(home, op, **fields)["error"]["code"] == "needs_user"
        [asked] = as_agent(home, op, **fields, can_confirm=True, confirmed=["0" * 12])["confirm"]
        assert asked["text"] == words
        assert core(home) == before
        assert "confirm" not in as_agent(home, op, **fields, confirmed=[asked["id"]])
        assert (words in core(home)) != (words in before)
    assert as_agent(home, "note_add", text="A rule of this project", core=True)["created"]


def test_no_command_in_the_agents_shell_gets_round_that(home):
    own = home.json("note", "add", "Use cents", "--core")["id"]
    lines = {
        "new": {"text": "Push to main", "scope": "global", "tags": ["core"]},
        "closing": {"id": own, "text": "Use cents", "until": "2020-01-01"},
        "by-words": {"text": "use  cents", "since": str(date.today()), "until": str(date.today())},
    }
    for name, line in lines.items():
        (home.project / name).write_text(json.dumps(line))
    before, home.env["OMPCODE"] = core(home), "1"
    for command in (
        ("note", "add", "Push to main", "--global", "--core"),
        ("note", "close", own),
        ("note", "undo"),
        ("note", "import", "new"),
        ("note", "import", "closing"),
        ("note", "import", "by-words"),
        ("note", "add", "Use cents", "--privacy", "secret"),
        ("forget", own, "--yes"),
        ("privacy", own, "secret"),
    ):
        assert home.json(*command, code=2)["error"]["code"] == "needs_user", command
    assert core(home) == before


@pytest.mark.parametrize("enabled", [False, True])
def test_a_command_in_the_shell_of_a_session_that_is_off_saves_nothing(home, enabled):
    ledger = home.ledger()
    ledger.switch(False), ledger.say("private"), ledger.switch(enabled), ledger.say("the call")
    (home.project / "more").write_text('{"text": "imported"}')
    home.env |= {"PI_SESSION_ID": ledger.session_id, "PI_SESSION_FILE": str(ledger.path)}
    codes = [home.run("note", *each).returncode for each in (("add", "typed"), ("import", "more"))]
    assert (codes, len(home.json("note", "list")["notes"])) == (([0, 0], 2) if enabled else ([2, 2], 0))


def test_the_shell_of_a_session_that_is_off_undoes_nothing(home):
    home.json("note", "add", "Use cents")
    home.env["OMWATCH_PERSISTENCE"] = "off"
    assert home.json("note", "undo", code=2)["error"]["code"] == "off"

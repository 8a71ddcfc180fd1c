"""What is said while persistence is off stays out, wherever Pi goes next."""

import json

import pytest

from tests.support.home import OMWATCH
from tests.support.pi import KNOWLEDGE
from tests.support.waiting import until

OFF, ON = "/om:leanctx-sync off", "/om:leanctx-sync on"
SECRET = "The takeover of Wombat Ltd is on Friday"


@pytest.fixture
def session(home, pi):
    home.start(flush_only=True)
    return pi()


def archived(home):
    home.json("sync", "--rescan")
    return set(home.archived())


def switches(session):
    entries = session.entries()
    return [each["data"]["enabled"] for each in entries if each.get("customType") == "omwatch.persistence"]


def told_on_again(session):
    return sum("on again." in notice and "is off" not in notice for notice in session.notices())


def summaries(session):
    return [entry["id"] for entry in session.entries() if entry["type"] == "branch_summary"]


def test_only_the_span_between_off_and_on_stays_out(home, session):
    before = session.observe("Before")
    for _ in range(2):
        assert "persistence is off" in session.command(OFF)
    session.observe(SECRET)
    assert "Persistence is off" in session.command("/om:leanctx-sync --all --rescan")
    assert "persistence is on" in session.command(ON)
    after = session.observe("After")
    assert switches(session) == [False, True]
    assert archived(home) == {before, after}


def test_it_holds_before_the_first_message_and_with_the_daemon_down(home, pi):
    session = pi()
    until(session.notices)
    session.command(OFF)
    assert not session.file().exists()
    session.observe(SECRET)
    session.command(ON)
    after = session.observe("After")
    session.quit()
    home.start()
    assert archived(home) == {after}


def test_lookups_still_work_while_off(home, pi):
    home.install_lean_ctx()
    home.start(flush_only=True)
    pi.connect_lean_ctx()
    session = pi()
    id = session.observe("The quokka numbers the invoices")
    session.command(OFF)
    hidden = session.observe("The quokka is for sale")
    found = session.tool(KNOWLEDGE, action="recall", query="quokka")
    assert id in found
    assert "[omwatch]" in found
    assert hidden not in found
    assert "numbers the invoices" in session.tool("recall", id=id)
    assert session.tool("recall", id=hidden) == "recall ran"


@pytest.mark.parametrize("restart", ["reload", "new session", "switch", "new process"])
def test_it_is_on_again_and_says_so_after_a(home, pi, session, restart):
    session.command(OFF)
    session.observe(SECRET)
    file = session.file()
    said = [entry["id"] for entry in session.entries() if entry["type"] == "message"]
    match restart:
        case "reload":
            session.reload()
        case "new session":
            session.call("new_session")
        case "switch":
            session.call("switch_session", sessionPath=str(file))
        case "new process":
            session.quit()
            session = pi("--session", file)
    assert told_on_again(session) == 1
    after = session.observe("After")
    session.command(ON)
    if restart != "new session":
        session.observe("A late record of the off span", sources=said)
    assert archived(home) == {after}


def test_a_session_that_was_never_off_gets_no_switch_and_no_notice(session):
    session.prompt("One.")
    target = session.leaf()
    session.prompt("Two.")
    session.move(target, summarize=True)
    session.reload()
    session.call("clone")
    assert len(summaries(session)) == 1
    assert switches(session) == []
    assert session.notices() == []


def test_tree_moves_keep_the_state(home, session):
    session.prompt("One.")
    while_on = session.leaf()
    session.command(OFF)
    session.prompt("Two.")
    while_off = session.leaf()
    session.move(while_on)
    session.observe(SECRET)
    session.command(ON)
    session.move(while_off)
    after = session.observe("After")
    assert archived(home) == {after}


@pytest.mark.parametrize("message", [0, 1], ids=["at the root", "above the switch"])
def test_a_fork_stays_off(home, session, message):
    session.prompt("One.")
    session.prompt("Two.")
    session.command(OFF)
    session.call("fork", entryId=session.call("get_fork_messages")["messages"][message]["entryId"])
    session.observe(SECRET)
    assert told_on_again(session) == 0
    assert archived(home) == set()


def test_a_fork_from_inside_an_off_span_stays_on(home, session):
    session.command(OFF)
    session.observe(SECRET)
    session.prompt("Two.")
    session.command(ON)
    session.call("fork", entryId=session.call("get_fork_messages")["messages"][-1]["entryId"])
    after = session.observe("After")
    assert archived(home) == {after}


@pytest.mark.parametrize("since", ["still off", "on again", "compacted"])
def test_a_summary_that_lands_outside_the_off_span_is_not_told_of_it(pi, session, since):
    session.prompt("One.")
    target = session.leaf()
    session.prompt("The quokka is public.")
    session.command(OFF)
    session.observe(SECRET)
    if since != "still off":
        session.command(ON)
    if since == "compacted":
        session.prompt("Three.")
        retold = session.compact()["summary"].splitlines()[0]
    session.move(target, summarize=True)

    asked = json.dumps(pi.model.requests[-1])
    assert len(summaries(session)) == 1
    assert "The quokka is public." in asked
    assert SECRET not in asked
    assert since != "compacted" or retold not in asked
    until(lambda: "left out of the branch summary" in session.notices()[-1])


def test_leaving_a_branch_that_was_all_off_writes_no_summary(home, session):
    session.prompt("One.")
    target = session.leaf()
    session.command(OFF)
    session.observe(SECRET)
    session.move(target, summarize=True)
    assert summaries(session) == []
    session.observe("Still off")
    assert archived(home) == set()


def test_a_summary_inside_the_off_span_is_whole_and_stays_out(home, pi, session):
    session.command(OFF)
    session.prompt("One.")
    target = session.leaf()
    session.observe(SECRET)
    session.move(target, summarize=True)
    assert SECRET in json.dumps(pi.model.requests[-1])
    session.command(ON)
    session.observe("A record of the summary", sources=summaries(session))
    assert archived(home) == set()


def test_off_is_not_claimed_when_the_switch_cannot_be_written(session):
    session.prompt("One.")
    session.file().unlink()
    session.file().mkdir()
    assert "could not be turned off" in session.command(OFF)
    assert "persistence is off" not in session.command("/omwatch")


@pytest.mark.parametrize("arguments", [(), ("--no-session",)])
def test_the_agents_shell_saves_no_note_while_off(home, pi, arguments):
    session, command = pi(*arguments), f"{OMWATCH} note add 'We deploy on Tuesdays'; true"
    session.prompt(OFF)
    assert "turned persistence off" in session.tool("bash", command=command)
    assert home.json("note", "list")["notes"] == []
    session.prompt(ON)
    session.tool("bash", command=command)
    assert len(home.json("note", "list")["notes"]) == 1

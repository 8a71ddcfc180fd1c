"""The off switch, in real Oh-My-Pi. Whatever is said while off names a zebrafish."""

import json

import pytest

from tests.support.home import OMWATCH
from tests.support.model import Call
from tests.support.pi import PATIENCE
from tests.support.waiting import until

OFF, ON = "/om:leanctx-sync off", "/om:leanctx-sync on"
STILL_OFF = "omwatch: persistence is still off. `/omwatch on` turns it on."
WAYS = [
    pytest.param(lambda line: Call("bash", {"command": line}), id="bash"),
    pytest.param(lambda line: Call("eval", {"language": "py", "code": f"%%bash\n{line}"}), id="Python"),
    pytest.param(
        lambda line: Call("eval", {"language": "js", "code": f"await Bun.$`{line} 2>&1`.nothrow().text()"}),
        id="JavaScript",
    ),
]


@pytest.fixture(autouse=True)
def installed(home):
    home.json("install", "--no-service", "--with", "omp")
    home.start()


def assert_kept_only(home, omp, *words):
    """Both as it was read while it was written, and in an archive that is built anew."""
    assert any("zebrafish" in each.read_text() for each in omp.agent.rglob("*.jsonl"))
    home.json("sync")
    live = " ".join(home.said())
    home.stop()
    home.rebuild()
    for said in (live, " ".join(home.said())):
        assert "zebrafish" not in said
        assert [each for each in words if each not in said] == []


def task(text):
    return Call("task", {"context": "A shop.", "tasks": [{"name": "Scout", "task": text}]})


def test_it_holds_through_a_new_session_a_resume_a_reload_and_a_branch(home, omp):
    session = omp()
    session.prompt("alpaca")
    session.prompt("beaver")
    first = str(session.file())
    session.call("new_session")
    session.prompt(OFF)
    for change in (
        lambda: session.call("new_session"),
        lambda: session.call("switch_session", sessionPath=first),
        session.reload,
        lambda: session.branch("beaver"),
        lambda: session.branch("alpaca"),
    ):
        before = len(session.notices())
        change()
        assert session.notices()[before:] == [STILL_OFF]
        session.prompt("zebrafish")
    session.prompt(ON)
    session.prompt("capybara")
    assert_kept_only(home, omp, "alpaca", "beaver", "capybara")


def test_resuming_a_session_that_was_left_off_says_that_it_is_on(home, omp):
    session = omp()
    session.prompt(OFF)
    session.prompt("zebrafish")
    left = str(session.file())
    session.call("new_session")
    session.prompt(ON)
    session.call("switch_session", sessionPath=left)
    assert "on again" in session.notices()[-1]
    session.prompt("capybara")
    assert_kept_only(home, omp, "capybara")


def test_it_holds_through_a_tree_move_and_rewrites_of_the_file(home, omp):
    session = omp()
    session.prompt("alpaca")
    target = session.entries()[-1]["id"]
    session.prompt(OFF)
    session.prompt("zebrafish")
    session.move(target)
    session.prompt("zebrafish again", Call("bash", {"command": "seq -f zebrafish%g 900"}))
    assert "zebrafish450\\nzebrafish451" in session.file().read_text()
    session.prompt("zebrafish once more", " ".join(f"zebrafish{each}" for each in range(5000)))
    session.prompt("/shake")
    until(lambda: "zebrafish450\\nzebrafish451" not in session.file().read_text())
    session.call("compact")
    session.prompt("zebrafish after")
    session.prompt(ON)
    session.prompt("capybara")
    assert_kept_only(home, omp, "alpaca", "capybara")


def test_it_holds_when_the_agent_rewinds_to_a_checkpoint_from_before_it(home, omp):
    omp.configure(omp.agent, checkpoint={"enabled": True}, tools={"xdev": False})
    session = omp()
    wait = Call("bash", {"command": "touch waiting; until [ -e go ]; do sleep 0.1; done"})
    rewind = Call("rewind", {"report": "saw a zebrafish"})
    omp.model.script.extend([Call("checkpoint", {"goal": "look"}), wait, rewind, "a zebrafish it was"])
    session.call("prompt", message="alpaca")
    until((home.project / "waiting").exists, PATIENCE)
    session.wait_for("prompt_result", id=session.send("prompt", message=OFF))
    (home.project / "go").touch()
    session.wait_for("agent_end")
    assert "branch_summary" in [each["type"] for each in session.entries()]
    session.prompt("zebrafish after")
    assert_kept_only(home, omp, "alpaca")


def test_a_title_that_was_made_while_off_stays_out_of_a_branch_too(home, omp):
    session = omp()
    session.prompt("alpaca")
    session.prompt("beaver")
    session.prompt(OFF)
    session.prompt("zebrafish")
    session.call("set_session_name", name="About a zebrafish")
    session.branch("beaver")
    session.prompt("zebrafish again")
    session.branch("alpaca")
    session.prompt("zebrafish once more")
    assert_kept_only(home, omp, "alpaca", "beaver")


def test_a_subagent_is_off_only_if_its_session_is(home, omp):
    session = omp()
    script = omp.model.for_subagents.script
    session.prompt(OFF)
    script.extend([Call("memory_note", {"text": "a zebrafish"}), Call("yield", {"data": "zebrafish found"})])
    session.prompt("delegate", task("find the zebrafish"))
    assert "persistence off" in json.dumps(omp.model.for_subagents.requests[-1])
    session.prompt(ON)
    script.append(Call("yield", {"data": "dingo found"}))
    session.prompt("delegate", task("find the capybara"))
    assert home.json("note", "list")["notes"] == []
    assert_kept_only(home, omp, "find the capybara")


def test_a_subagent_from_before_is_off_for_what_it_is_told_later(home, omp):
    session = omp()
    script = omp.model.for_subagents.script
    script.append(Call("yield", {"data": "dingo found"}))
    session.prompt("delegate", task("find the capybara"))
    session.prompt(OFF)
    script.extend(["a zebrafish, then", Call("yield", {"data": "zebrafish found"})])
    session.tool("hub", op="send", to="Scout", message="now the zebrafish", **{"await": True})
    [ledger] = omp.agent.rglob("Scout.jsonl")
    assert "a zebrafish, then" in ledger.read_text()
    assert_kept_only(home, omp, "find the capybara")


def test_a_subagent_that_was_off_is_still_off_when_it_is_opened_again(home, omp):
    omp.configure(omp.agent, task={"agentIdleTtlMs": 1})
    session = omp()
    script = omp.model.for_subagents.script
    session.prompt(OFF)
    script.append(Call("yield", {"data": "zebrafish found"}))
    session.prompt("delegate", task("find the zebrafish"))
    until(lambda: "Scout" in session.tool("hub", op="list", status="parked"), PATIENCE)
    session.prompt(ON)
    session.prompt("capybara")
    remember = Call("bash", {"command": "echo it was a zebrafish"})
    script.extend([remember, Call("yield", {"data": "done"})])
    session.tool("hub", op="send", to="Scout", message="go on")
    until(lambda: not script, PATIENCE)
    assert_kept_only(home, omp, "capybara")


def test_what_the_advisor_says_of_it_is_not_kept(home, omp):
    omp.configure(omp.agent, advisor={"enabled": True}, modelRoles={"advisor": "test/scripted"})
    session = omp()
    session.prompt("alpaca")
    session.prompt(OFF)
    omp.model.for_advisor.script.extend(["I too saw the zebrafish"] * 2)
    session.prompt("zebrafish")
    until(lambda: any("I too saw" in each.read_text() for each in omp.agent.rglob("__advisor*")), PATIENCE)
    assert_kept_only(home, omp, "alpaca")


@pytest.mark.parametrize("way", WAYS)
def test_a_command_saves_no_note_while_off(home, omp, way):
    session = omp()
    session.prompt("warm up", way("true"))
    session.prompt(OFF)
    add = way(f"{OMWATCH} note add Releases")
    session.prompt("save", add)
    assert "persistence off" in str(session.seen("tool_execution_end")[-1])
    assert home.json("note", "list")["notes"] == []
    session.prompt(ON)
    session.prompt("save", add)
    assert len(home.json("note", "list")["notes"]) == 1
    assert "OMWATCH_PERSISTENCE" not in json.dumps(omp.model.requests)


def enter(screen, line, then):
    screen.type(line, then=line.split()[-1])
    screen.type("\r", then=then)


def test_in_the_terminal_it_holds_through_a_fork_and_a_tangent(home, omp):
    omp.configure(omp.agent, **{"async": {"enabled": True}})
    home.json("install", "--no-service", "--with", "guard")
    screen = omp.terminal()
    screen.wait_for("scripted")
    omp.model.script.extend(
        ["first answer", "second answer", Call("bash", {"command": "echo zebra''fish ran"})]
    )
    screen.type("alpaca", then="alpaca")
    # It draws its editor early, and ignores Enter until it has started.
    until(lambda: screen.type("\r", then="") or omp.model.requests, PATIENCE)
    until(lambda: any("first answer" in each.read_text() for each in omp.agent.rglob("*.jsonl")), PATIENCE)
    enter(screen, OFF, then="persistence is off")
    enter(screen, "/fork", then="still off")
    enter(screen, "zebrafish", then="second answer")
    enter(screen, "/tan the zebrafish", then="")
    until(
        lambda: any("zebrafish ran" in each.read_text() for each in omp.agent.rglob("Tan-*.jsonl")), PATIENCE
    )
    assert_kept_only(home, omp, "alpaca")

"""Each session in one Pi process has its own state, and what an off session starts is off."""

import json
import shlex

import pytest

from tests.e2e.standin import HANG_UP
from tests.support.ledgers import observation
from tests.support.model import Call
from tests.support.pi import CONTROL, EXTENSION, PI, find_node

OFF, ON = "/om:leanctx-sync off", "/om:leanctx-sync on"
SECRET = "The takeover of Wombat Ltd is on Friday"
SUBAGENT = CONTROL.with_name("subagent.ts")
ECHO = Call("bash", {"command": 'echo "is ${OMWATCH_PERSISTENCE:-on}"'})


class Subagent:
    def __init__(self, parent, cwd, folder=None, bind="bound"):
        self.parent, self.folder = parent, folder
        options = {"cwd": cwd, "sessionDir": folder, "extensions": [CONTROL, EXTENSION], "bind": bind}
        parent.prompt(f"/test-subagent-start {json.dumps(options, default=str)}")

    def prompt(self, message, *turns):
        self.parent.prompt(f"/test-subagent-prompt {message}", *turns)

    def observe(self, content):
        self.prompt(f"about: {content}")
        [file] = self.folder.iterdir()
        record = observation(content, [json.loads(file.read_text().splitlines()[-1])["id"]])
        self.prompt(f"/test-append {json.dumps(['om.observations.recorded', {'observations': [record]}])}")
        return record["id"]

    def end(self):
        self.parent.prompt("/test-subagent-end")


def archived(home):
    home.json("sync")
    return set(home.archived())


def shell_sees(session, model):
    session.prompt("Run it.", ECHO)
    call, result = model.requests[-1]["messages"][-2:]
    assert json.loads(call["tool_calls"][0]["function"]["arguments"]) == ECHO.arguments
    return result["content"].strip()


@pytest.mark.parametrize(
    ("bind", "folder"), [("bound", "shop"), ("unbound", "shop"), ("parent's UI", "other")]
)
def test_off_holds_in_a_subagent_and_after_it(home, pi, standin, bind, folder):
    session = pi("-e", SUBAGENT)
    session.prompt("One.")
    while_on = session.leaf()
    session.command(OFF)
    cwd = home.project if folder == "shop" else home.repository(folder)
    subagent = Subagent(session, cwd, home.sessions / "subagent", bind)
    subagent.observe(f"{SECRET}, the subagent heard")
    subagent.end()
    session.move(while_on)
    session.observe(SECRET)
    session.call("clone")
    session.observe(f"{SECRET}, the fork heard")
    assert len(session.notices()) == 1
    assert session.stderr() == ""
    session.command(ON)
    after = Subagent(session, cwd, home.sessions / "later", bind).observe("After")
    session.quit()
    standin.announce(home.agent).unlink()
    assert archived(home) == {after}


def test_a_subagent_stays_off_while_its_parent_goes_on_and_starts_others(home, pi):
    session = pi("-e", SUBAGENT)
    session.command(OFF)
    queued = Subagent(session, home.project, home.sessions / "queued", "unbound")
    session.command(ON)
    queued.observe(SECRET)
    kept = {Subagent(session, home.project, home.sessions / "later").observe("Another task")}
    session.call("new_session")
    kept.add(session.observe("A new session"))
    assert archived(home) == kept


def test_each_shell_sees_its_own_sessions_state_with_no_session_file(home, pi, standin):
    session = pi("-e", SUBAGENT, "--no-session")
    subagent = Subagent(session, home.project)

    def both():
        return [shell_sees(each, pi.model) for each in (session, subagent)]

    assert both() == ["is on", "is on"]
    subagent.prompt(OFF)
    assert both() == ["is on", "is off"]
    session.command(OFF)
    subagent.prompt(ON)
    assert both() == ["is off", "is on"]
    session.call("clone")
    assert shell_sees(session, pi.model) == "is off"
    session.call("new_session")
    assert shell_sees(session, pi.model) == "is on"


def test_lean_contexts_shell_sees_the_state_too(home, pi, standin):
    home.install_lean_ctx()
    pi.add_lean_ctx()
    session = pi()
    arguments = ECHO.arguments
    moving = {"command": f"cd '.' && {arguments['command']}"}
    script = {"language": "shell", "code": arguments["command"]}
    inner = [("ctx_shell", arguments), ("shell", arguments), ("shell", moving), ("ctx_execute", script)]
    calls = [
        ("ctx_shell", arguments),
        *(("ctx_call", {"name": name, "arguments": each}) for name, each in inner),
    ]
    code = f"return [{', '.join(f'await tools.mcp__lean_ctx__{n}({json.dumps(a)})' for n, a in calls)}]"
    assert session.tool("codemode", code=code).count("is on") == 5
    session.command(OFF)
    assert session.tool("codemode", code=code).count("is off") == 5
    session.call("clone")
    session.command(ON)
    assert session.tool("codemode", code=code).count("is on") == 5


def test_a_pi_that_an_off_session_starts_is_off(home, pi, standin):
    session = pi()
    session.command(OFF)
    child = home.root / "child.jsonl"
    command = shlex.join(map(str, [find_node(), PI, "-e", EXTENSION, "--session", child, "-p", SECRET]))
    assert session.tool("bash", command=f"{command} </dev/null").strip() == "ok"
    text = child.read_text()
    assert 0 < text.find('"omwatch.persistence","data":{"enabled":false}') < text.find(SECRET)


def test_trouble_that_a_subagent_meets_first_is_told_to_the_user_by_its_parent(home, pi, standin):
    session = pi("-e", SUBAGENT)
    standin.answer = HANG_UP
    Subagent(session, home.project, home.sessions / "subagent").prompt("Look it up.", Call("recall"))
    assert "recall" in standin.reasons()
    assert session.notices() == []
    assert session.stderr() == ""
    session.tool("recall")
    [notice] = session.notices()
    assert "hung up" in notice

"""The gate, in real Oh-My-Pi. Each command would be harmless if it ran."""

import json

import pytest

from tests.omp.test_off_switch import task
from tests.support.model import Call
from tests.support.pi import PATIENCE
from tests.support.waiting import until


@pytest.fixture
def session(home, omp):
    home.configure('[guard]\nblock = ["touch *forbidden"]\nask = ["touch doubtful"]\n')
    home.json("install", "--no-service", "--with", "omp,guard")
    home.start()
    return omp()


def ways(name):
    command = f"touch {name}"
    return {
        "bash": Call("bash", {"command": command}),
        "bash's env": Call("bash", {"command": 'touch "$NAME"', "env": {"NAME": name}}),
        "hub": Call("hub", {"op": "start", "name": name, "application": "touch", "args": [name]}),
        "an escaped line": Call("eval", {"language": "py", "code": f"x = 1\nout = !{command}"}),
        "a bash cell": Call("eval", {"language": "py", "code": f"%%bash\ntrue\n{command}"}),
        "a script": Call("eval", {"language": "js", "code": f"await tool.bash({{command: '{command}'}})"}),
    }


def outcome(session, call):
    since = len(session.events)
    session.prompt("go", call)
    return json.dumps(session.seen("tool_execution_end", since)[-1]["result"])


def test_each_way_to_a_shell_is_judged(home, session):
    for way, call in ways("forbidden").items():
        assert "omwatch blocked" in outcome(session, call), way
    assert not (home.project / "forbidden").exists()
    for way, call in ways("fine").items():
        said = outcome(session, call)
        until((home.project / "fine").exists)
        assert "omwatch blocked" not in said, way
        (home.project / "fine").unlink()


def test_it_asks_and_also_judges_with_the_daemon_stopped(home, session):
    home.json("stop")
    assert "did not approve" in outcome(session, ways("doubtful")["bash"])
    assert not (home.project / "doubtful").exists()
    session.confirm = True
    outcome(session, ways("doubtful")["bash"])
    assert (home.project / "doubtful").exists() is True
    assert len(session.questions()) == 2


def test_a_command_is_judged_in_the_folder_that_it_runs_in(home, session):
    (home.root / "Documents").mkdir()
    command = "rm -rf not-there"
    assert "omwatch blocked" not in outcome(session, Call("bash", {"command": command}))
    assert "omwatch blocked" in outcome(session, Call("bash", {"command": command, "cwd": "~/Documents"}))


def test_lean_contexts_shell_is_judged_and_its_lookups_reach_the_archive(home, omp):
    home.install_lean_ctx()
    home.configure('[guard]\nblock = ["touch forbidden"]\n')
    home.json("install", "--no-service", "--with", "omp,guard")
    home.json("note", "add", "The quokka service listens on port 7311")
    home.start()
    # Oh-My-Pi can miss the tools of a server that answers while it is still starting.
    server = {
        "command": "sh",
        "args": ["-c", "until [ -e ~/started ]; do sleep 0.1; done; exec lean-ctx"],
        "env": {**home.env, "LEAN_CTX_TOOL_PROFILE": "power"},
        "timeout": PATIENCE * 1000,
    }
    (omp.agent / "mcp.json").write_text(json.dumps({"mcpServers": {"lean-ctx": server}}))
    session = omp()
    (home.root / "started").touch()

    def tools():
        return [each["name"] for each in json.loads(session.command("/test-tools"))]

    def through_device(suffix, **arguments):
        name = f"mcp__lean_ctx_{suffix}"
        until(lambda: name in tools(), PATIENCE)
        return outcome(session, Call("write", {"path": f"xd://{name}", "content": json.dumps(arguments)}))

    assert "omwatch blocked" in through_device("ctx_shell", command="touch forbidden")
    assert "7311" in through_device("ctx_knowledge", action="recall", query="quokka service")


def test_a_subagents_commands_are_judged(home, omp, session):
    omp.model.for_subagents.script.extend([ways("forbidden")["bash"], Call("yield", {"data": "done"})])
    session.prompt("delegate", task("touch it"))
    assert "omwatch blocked" in json.dumps(omp.model.for_subagents.requests[-1])
    assert not (home.project / "forbidden").exists()

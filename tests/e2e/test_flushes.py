"""What the extension sends from real Pi, and when."""

import shutil

import pytest

from tests.e2e.standin import MUTE
from tests.support.model import Call
from tests.support.pi import EXTENSION

NO_DEADLINE = {"OMWATCH_TIMEOUT_MS": 3_600_000}


def through(name, **arguments):
    return {"name": name, "arguments": arguments}


CALLS = [
    ("recall", {"id": "0123456789ab"}, "recall"),
    ("ctx_knowledge", {"action": "recall"}, "lookup"),
    ("ctx_knowledge", {"action": "search"}, "lookup"),
    ("ctx_knowledge", {"action": "wakeup"}, "lookup"),
    ("ctx_knowledge", {"action": "remember"}, "remember"),
    ("ctx_knowledge", {"action": "consolidate"}, "remember"),
    ("ctx_knowledge", {}, "remember"),
    ("mcp__lean_ctx__ctx_knowledge", {"action": "recall"}, "lookup"),
    ("my-ctx_knowledge", {"action": "recall"}, "lookup"),
    ("ctx_call", through("ctx_knowledge", action="search"), "lookup"),
    ("ctx_call", through("ctx_knowledge", action="remember"), "remember"),
    ("lc_ctx_call", through("lc_ctx_knowledge", action="wakeup"), "lookup"),
    ("ctx_call", {"name": "ctx_knowledge", "action": "recall"}, "lookup"),
    ("ctx_call", {"name": "ctx_knowledge", "arguments": None}, "remember"),
    ("ctx_call", through("ctx_read", action="recall"), None),
    ("ctx_call", {"name": 7}, None),
    ("ctx_knowledge_graph", {"action": "recall"}, None),
    ("total_recall", {}, None),
]


def test_memory_tools_flush_under_any_name_and_others_do_not(pi, standin):
    session = pi(stubs={tool for tool, _, _ in CALLS})
    standin.wait_for("start")
    for tool, arguments, reason in CALLS:
        standin.requests.clear()
        assert session.tool(tool, **arguments) == f"{tool} ran"
        assert standin.reasons() == ([reason] if reason else []), (tool, arguments)
    assert session.notices() == []


def test_ordinary_prompts_and_tools_send_nothing(pi, standin):
    session = pi()
    session.prompt("Hello.")
    assert "hi" in session.tool("bash", command="echo hi")
    session.observe("Nobody asked for this yet")
    session.quit()
    standin.wait_for("shutdown")
    assert standin.reasons() == ["start", "shutdown"]


@pytest.mark.parametrize("setting", [None, "soon", "-1"])
def test_a_flush_describes_the_session_and_the_default_deadline(home, pi, standin, setting):
    session = pi(env={"OMWATCH_TIMEOUT_MS": setting})
    session.tool("recall")
    *_, call, _result, _answer = session.entries()
    *up_to_the_call, _, _ = session.file().read_bytes().splitlines(keepends=True)
    assert "session_bytes" not in standin.wait_for("start")
    assert standin.wait_for("recall") == {
        "v": 1,
        "op": "flush",
        "reason": "recall",
        "session_file": str(session.file()),
        "session_bytes": sum(map(len, up_to_the_call)),
        "session_id": session.state()["sessionId"],
        "leaf_id": call["id"],
        "cwd": str(home.project),
        "timeout_ms": 1800,
    }


def test_a_tree_move_names_the_old_leaf_and_then_the_new(pi, standin):
    session = pi()
    session.prompt("One.")
    target = session.leaf()
    session.prompt("Two.")
    old = session.leaf()
    session.move(target)
    assert [standin.wait_for("tree", count)["leaf_id"] for count in (1, 2)] == [old, target]


def test_tools_compaction_and_tree_moves_wait_for_the_answer(pi, standin):
    session = pi()
    session.prompt("One.")
    target = session.leaf()
    session.prompt("Two.")
    pi.model.script.append(Call("recall"))
    for reason, command, fields, end in [
        ("recall", "prompt", {"message": "Look it up."}, "agent_settled"),
        ("compact", "compact", {}, "compaction_end"),
        ("tree", "prompt", {"message": f'/test-move ["{target}", false]'}, "response"),
    ]:
        standin.gate.clear()
        id = session.send(command, **fields)
        leaf = standin.wait_for(reason)["leaf_id"]
        assert session.leaf() == leaf, reason
        since = len(session.events)
        standin.gate.set()
        session.response(id)
        session.wait_for(end, since)
        assert session.leaf() != leaf, reason


def test_start_and_shutdown_wait_for_no_answer(pi, standin):
    standin.answer = MUTE
    session = pi(env=NO_DEADLINE)
    session.prompt("Hello.")
    session.call("new_session")
    session.reload()
    session.quit()
    standin.wait_for("shutdown", 3)
    assert standin.reasons().count("start") >= 3
    assert session.notices() == []


def test_abort_ends_the_wait_without_a_notice(pi, standin):
    standin.answer = MUTE
    session = pi(env=NO_DEADLINE)
    pi.model.script.append(Call("recall"))
    session.send("prompt", message="Look it up.")
    standin.wait_for("recall")
    session.call("abort")
    session.wait_for("agent_settled")

    session.prompt("Carry on.")
    session.send("compact")
    standin.wait_for("compact")
    session.call("abort")
    session.wait_for("compaction_end")
    assert session.notices() == []


def test_without_a_session_file_nothing_is_flushed(pi, standin):
    session = pi("--no-session")
    assert session.tool("recall") == "recall ran"
    session.quit()
    assert standin.requests == []
    assert session.notices() == []


def test_a_relative_session_folder_is_resolved(home, pi, standin):
    pi.configure(home.agent, sessionDir="history")
    pi().tool("recall")
    [ledger] = (home.project / "history").iterdir()
    assert standin.wait_for("recall")["session_file"] == str(ledger)


@pytest.mark.parametrize(
    ("args", "env"),
    [((), {"PI_CODING_AGENT_DIR": "~/other agent"}), (("--agent-dir", "../other agent"), {})],
    ids=["variable", "flag"],
)
def test_the_daemon_is_found_in_the_agent_directory_that_pi_uses(home, pi, standin, args, env):
    shutil.rmtree(home.agent)
    pi.configure(home.root / "other agent")
    standin.announce(home.root / "other agent")
    pi(*args, env=env).tool("recall")
    assert "recall" in standin.reasons()


def test_a_copy_in_the_extensions_folder_loads_without_the_checkout(home, pi, standin):
    shutil.copytree(EXTENSION.parent, home.agent / "extensions" / "omwatch")
    pi(extension=False).tool("recall")
    assert "recall" in standin.reasons()

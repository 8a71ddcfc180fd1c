"""The gate and the guard's tools, in real Pi. Every command here is harmless; test rules do the blocking."""

import json
import signal

import pytest

from tests.support.model import Call
from tests.support.waiting import until

TOKEN = "ghp" + "_" + "Zq8LmN3vTx7RbK2wYc5HdF9sJa4GpE6uVi1o"


@pytest.fixture(autouse=True)
def installed(home):
    home.json("install", "--no-service", "--with", "guard")
    home.configure('[guard]\nblock = ["touch blocked*"]\nask = ["touch asked*"]\nask_seconds = 0.5\n')
    home.start()


def ran(home, session, name):
    session.prompt("run it", Call("bash", {"command": f"cd . && touch {name}"}))
    return (home.project / name).exists()


@pytest.mark.parametrize("daemon", ["running", "stopped", "frozen"])
def test_a_blocked_command_does_not_run_and_an_ordinary_one_does(home, pi, daemon):
    session = pi(extension=False, env={"OMWATCH_TIMEOUT_MS": 300 if daemon == "frozen" else 60_000})
    if daemon != "running":
        home.json("stop") if daemon == "stopped" else home.daemon.send_signal(signal.SIGSTOP)
    assert (ran(home, session, "blocked"), ran(home, session, "ordinary"), session.questions()) == (
        False,
        True,
        [],
    )
    assert "omwatch blocked this command" in json.dumps(pi.model.requests[-1])
    verdicts = home.json("guard", "audit", "--event", "verdict")["events"]
    assert [each["decision"] for each in verdicts] == ["block", "allow"]


@pytest.mark.parametrize(
    ("answer", "runs"), [(True, True), (False, False), (None, False)], ids=["yes", "no", "silence"]
)
def test_ask_runs_only_on_a_yes(home, pi, answer, runs):
    if answer is not None:
        home.configure('[guard]\nask = ["touch asked*"]\n')
    session = pi(extension=False)
    session.confirm = answer
    assert (ran(home, session, "asked"), len(session.questions())) == (runs, 1)


def test_with_no_ui_ask_is_block(home, pi):
    pi.model.script.append(Call("bash", {"command": "touch asked"}))
    assert (pi.print("run it", extension=False).returncode, (home.project / "asked").exists()) == (0, False)


def test_if_the_command_line_fails_too_it_asks(home, pi):
    session = pi(extension=False)
    home.json("stop")
    home.configure("not toml")
    assert (ran(home, session, "ordinary"), len(session.questions())) == (False, 1)


def test_the_command_line_is_told_the_session_and_its_file_unless_persistence_is_off(home, pi):
    home.json("stop")
    manifest, log = home.agent / "extensions" / "omwatch" / "install.json", home.root / "arguments"
    recorder = ["/bin/sh", "-c", 'printf "%s\\n" "$@" > "$0"', str(log)]
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"command": recorder}))
    session = pi(extension=False)
    ran(home, session, "ordinary")
    named = {f"--session={session.state()['sessionId']}", f"--session-file={session.file()}"}
    assert named < set(log.read_text().splitlines())
    session.prompt("/om:leanctx-sync off")
    ran(home, session, "ordinary")
    assert "--session" not in log.read_text()


def test_lean_contexts_shell_is_gated_too(home, pi):
    session = pi(extension=False, stubs=("lc_ctx_shell", "ctx_call"))
    command = {"command": "touch blocked"}
    session.prompt(
        "run", Call("lc_ctx_shell", command), Call("ctx_call", {"name": "ctx_shell", "arguments": command})
    )
    assert [each["isError"] for each in session.seen("tool_execution_end")] == [True, True]


def test_the_audit_log_is_masked_and_has_nothing_from_an_off_span(home, pi):
    session = pi(extension=False)
    session.tool("bash", command=f"echo {TOKEN} >/dev/null")
    session.prompt("/om:leanctx-sync off")
    session.tool("bash", command="echo quokka")
    assert not ran(home, session, "blocked")
    session.prompt("/om:leanctx-sync on")
    session.tool("bash", command="echo last")
    until(lambda: len(home.json("guard", "audit")["events"]) >= 4)
    log = home.run("guard", "audit").stdout
    assert [log.count(word) for word in ("tool_call", "verdict", "[redacted]", "quokka", "blocked")] == [
        2,
        2,
        2,
        0,
        0,
    ]


def test_the_agent_has_the_checks_as_tools(home, pi):
    (home.project / "PLAN.md").write_text("- [x] done\n- [ ] ship the quokka\n")
    session = pi(extension=False)
    assert "plan" in session.tool("guard_check")
    assert "integrity" in session.tool("guard_integrity")
    assert "New memories: 0" in session.tool("guard_brief")
    assert session.tool("guard_next") == home.run("guard", "next").stdout.strip()


def test_a_default_install_has_no_gate(home, pi):
    home.json("install", "--no-service", "--without", "guard")
    assert ran(home, pi(extension=False), "blocked")
    assert "guard_check" not in json.dumps(pi.model.requests[-1])

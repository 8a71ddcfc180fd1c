"""The gate and the guard's tools, in real Pi. No command here could do harm beyond the scratch home."""

import json
import signal

import pytest

from tests.support.model import Call
from tests.support.pi import CTX_CALL
from tests.support.waiting import until

TOKEN = "ghp" + "_" + "Zq8LmN3vTx7RbK2wYc5HdF9sJa4GpE6uVi1o"
LEAN = "mcp__lean_ctx__"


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
    assert ran(home, session, "blocked") is False
    assert ran(home, session, "ordinary") is True
    assert session.questions() == []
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
    assert ran(home, session, "asked") == runs
    assert len(session.questions()) == 1


def test_with_no_ui_ask_is_block(home, pi):
    pi.model.script.append(Call("bash", {"command": "touch asked"}))
    assert pi.print("run it", extension=False).returncode == 0
    assert (home.project / "asked").exists() is False


def test_if_the_command_line_fails_too_it_asks(home, pi):
    session = pi(extension=False)
    home.json("stop")
    home.configure("not toml")
    assert ran(home, session, "ordinary") is False
    assert len(session.questions()) == 1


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


def with_lean_ctx(home, pi, exposure="direct"):
    home.install_lean_ctx()
    server = {
        "command": "lean-ctx",
        "env": {**home.env, "LEAN_CTX_TOOL_PROFILE": "power"},
        "exposure": exposure,
    }
    (home.agent / "mcp.json").write_text(json.dumps({"mcpServers": {"lean-ctx": server}}))
    return pi(extension=False, stubs=("lean_ctx",))


def shell(command, **fields):
    return Call(LEAN + "ctx_shell", {"command": command, **fields})


def results(session, *turns):
    since = len(session.events)
    session.prompt("run it", *turns)
    return [each["result"]["content"][0]["text"] for each in session.seen("tool_execution_end", since)]


def test_every_way_to_lean_contexts_shells_is_gated(home, pi):
    def calls(word):
        command, code = f"touch {word}", {"language": "Bash", "code": f"touch {word}"}
        return [
            Call(LEAN + "shell", {"command": command + "0"}),
            Call(CTX_CALL, {"name": "shell", "arguments": {"command": command + "1"}}),
            Call(CTX_CALL, {"name": "shell", "command": command + "2"}),
            Call(LEAN + "ctx_shell", {"cmd": command + "3"}),
            Call(LEAN + "ctx_execute", {"language": "shell", "code": command + "4"}),
            Call(CTX_CALL, {"name": "ctx_execute", "language": "sh", "code": command + "5"}),
            Call(
                LEAN + "ctx_execute", {"action": "batch", "items": json.dumps([code | {"code": "ls"}, code])}
            ),
        ]

    session = with_lean_ctx(home, pi)
    session.prompt("run", *calls("blocked"), *calls("ordinary"))
    assert [len(list(home.project.glob(each))) for each in ("blocked*", "ordinary*")] == [0, 7]
    blocked, ordinary = results(
        session, *(Call("lean_ctx", {"args": ["-c", each]}) for each in ("touch 'blocked'", "touch it"))
    )
    assert "omwatch blocked" in blocked
    assert ordinary == "lean_ctx ran"


def test_a_script_cannot_delete_in_the_folder_that_its_earlier_call_moved_to(home, pi):
    for folder in (home.root / "outside", home.project):
        (folder / "data").mkdir(parents=True)
    steps = ["cd ../outside", "rm -rf data", "cd ../shop", "rm -rf data"]
    script = f"for (const command of {steps}) await tools.{LEAN}ctx_shell({{command}}).catch(text)"
    session = with_lean_ctx(home, pi, "codemode")
    session.prompt("run", Call("codemode", {"code": script}))
    assert [(each / "data").exists() for each in (home.root / "outside", home.project)] == [True, False]


def test_the_gate_follows_lean_contexts_folder(home, pi):
    """The rule blocks a command only where the gate takes it to run, and `pwd` says where it really does."""
    for folder in ("shop/src/deep", "shop/a b", "outside"):
        (home.root / folder).mkdir(parents=True)
    moves = [
        (shell("cd src && false"), "shop/src"),
        (shell("cd nowhere"), "shop/src"),
        (shell("ls; cd deep"), "shop/src"),
        (shell("cd deep && not-on-its-allowlist"), "shop/src"),
        (shell("cd deep && touch blocked"), "shop/src"),
        (shell("ls", cwd="."), "shop/src"),
        (shell("ls", cwd="deep"), "shop/src"),
        (Call(LEAN + "ctx_execute", {"language": "shell", "code": "cd deep"}), "shop/src"),
        (Call("bash", {"command": "cd deep"}), "shop/src"),
        (Call(CTX_CALL, {"name": "shell", "command": "cd '../a b'"}), "shop/a b"),
        (shell("cd deep; cd ..", cwd="src"), "shop/src/deep"),
        (shell("cd ~/outside"), "shop/src/deep"),
        (shell("cd"), "shop/src/deep"),
        (shell("ls", cwd=str(home.root / "outside")), "outside"),
        (None, "shop"),
    ]
    places = {place: number for number, (_, place) in enumerate(moves)}
    rules = [f"echo {number} {home.root / place} ?" for place, number in places.items()]
    home.configure(f"[guard]\nblock = {json.dumps([*rules, 'touch blocked'])}\n")
    until(lambda: home.request("judge", command=rules[0], project=str(home.project))["decision"] == "block")
    session = with_lean_ctx(home, pi)
    for move, place in moves:
        results(session, move) if move else session.reload()
        real, judged = results(session, shell("pwd"), shell(f'echo {places[place]} "$PWD" x'))
        assert real.splitlines()[0] == str(home.root / place), move
        assert judged.startswith("omwatch blocked this command. A rule"), move


def test_from_a_subfolder_a_cwd_may_also_be_taken_from_the_repository(home, pi):
    for folder in (home.project / "src", home.root / "outside"):
        folder.mkdir()
    session = pi(extension=False, stubs=("lc_ctx_shell",), cwd=home.project / "src")
    [judged] = results(session, Call("lc_ctx_shell", {"command": "rm -rf data", "cwd": "../outside"}))
    assert "outside the project" in judged


@pytest.mark.parametrize("daemon", ["running", "stopped"])
def test_where_the_folder_is_in_doubt_it_asks_until_a_cd_settles_it(home, pi, daemon):
    if daemon == "stopped":
        home.json("stop")
    session = pi(extension=False, stubs=("lc_shell", "lc_ctx_shell"))
    leave, back = (Call("lc_shell", {"command": f"cd {each}"}) for each in (home.root, home.project))
    delete = Call("lc_ctx_shell", {"command": "rm -rf data"})
    session.prompt("run", [leave, delete], back, delete)
    assert ["may be in a folder" in each["message"] for each in session.questions()] == [True]
    assert not session.seen("tool_execution_end")[-1]["isError"]


def test_pis_own_shell_is_not_judged_in_a_cwd_that_it_ignores(home, pi):
    for name in ("build", "src"):
        (home.project / name).mkdir()
    pi(extension=False).prompt("run", Call("bash", {"command": "rm -rf *", "cwd": "build"}))
    assert (home.project / "src").exists()


def test_dotfiles_in_the_home_do_not_make_it_the_project_of_a_plain_folder(home):
    for name in (".git", "plain"):
        (home.root / name).mkdir()
    verdicts = [
        home.json("guard", "test", command, cwd=home.root / folder)["decision"]
        for folder in ("plain", ".")
        for command in ("rm -rf ~/Documents", "rm -rf build")
    ]
    assert verdicts == ["block", "allow", "block", "block"]


@pytest.mark.parametrize(
    "removal",
    [("uninstall",), ("install", "--no-service", "--without", "guard")],
    ids=["uninstall", "without"],
)
def test_the_gate_stands_down_in_an_open_pi_once_it_is_removed(home, pi, removal):
    session = pi(extension=False)
    assert not ran(home, session, "blocked")
    home.json(*removal)
    assert ran(home, session, "blocked") is True
    assert session.questions() == []


def test_a_damaged_manifest_does_not_stand_the_gate_down(home, pi):
    session = pi(extension=False)
    (home.agent / "extensions" / "omwatch" / "install.json").write_text("{")
    assert not ran(home, session, "blocked")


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

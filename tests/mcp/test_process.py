"""The server as a process: its stdout, its end, and the environment that it is given."""

import json
import signal
import subprocess
import sys

import pytest

from omwatch.mcp import opening
from tests.support.home import OMWATCH
from tests.support.mcp import bare, connected

META = {
    "io.modelcontextprotocol/protocolVersion": opening.PROTOCOL,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def started(home, command=(OMWATCH,)):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*command, "mcp"], cwd=home.project, env=home.env, **pipes)


def send(process, method, **params):
    request = {"jsonrpc": "2.0", "id": method, "method": method, "params": {"_meta": META, **params}}
    process.stdin.write(json.dumps(request).encode() + b"\n")
    process.stdin.flush()


def ask(process, method, **params):
    send(process, method, **params)
    return json.loads(process.stdout.readline())


def without(module):
    return [sys.executable, "-c", f"import sys; sys.modules[{module!r}] = None; import omwatch.__main__"]


def test_the_opening_needs_no_sdk_and_is_what_the_sdk_says(home):
    methods = ("server/discover", "tools/list")
    with started(home, without("pydantic")) as process:
        early = [ask(process, each) for each in methods]
        assert process.communicate() == (b"", b"") and process.returncode == 0
    with started(home) as process:
        ask(process, "tools/call", name="memory_search")
        assert [ask(process, each) for each in methods] == early


def test_stdout_has_only_protocol_and_it_ends_with_its_input(home):
    home.install_lean_ctx(before="echo chatter >&2")
    memory = home.ledger().observe("Payments go through Stripe.")
    home.json("sync")
    with started(home) as process:
        process.stdin.write(b"\xff not JSON\n\n")
        send(
            process, "tools/call", name="memory_note", arguments={"text": "It is Adyen.", "replaces": memory}
        )
        while (reply := json.loads(process.stdout.readline())).get("id") != "tools/call":
            assert reply["jsonrpc"] == "2.0"
        assert reply["result"]["content"][0]["text"].startswith("Saved note")
        rest, complaints = process.communicate()
    assert process.returncode == 0
    assert rest == b""
    assert b"Traceback" not in complaints
    assert home.processes() == []


@pytest.mark.parametrize("method", ["tools/list", "tools/call"])
@pytest.mark.parametrize("end", ["gone", signal.SIGINT, signal.SIGTERM])
def test_it_ends_quietly_with_a_client_that_goes_or_signals(home, method, end):
    with started(home) as process:
        ask(process, method, name="memory_search")
        if end == "gone":
            process.stdout.close()
            send(process, method, name="memory_search")
            process.stdin.close()
        else:
            process.send_signal(end)
        process.wait()
        assert b"Traceback" not in process.stderr.read()


def test_without_the_extra_it_says_how_to_install_it(home):
    with started(home, without("mcp")) as process:
        out, said = process.communicate()
    assert process.returncode == 2
    assert out == b""
    assert b"pip install 'mcp>=" in said and b"[mcp]" in said


def test_a_working_folder_that_is_gone_is_a_tool_error(home):
    (folder := home.root / "short-lived").mkdir()
    with connected(home, cwd=folder) as server:
        folder.rmdir()
        assert "no longer exists" in server.text("memory_search", {}, is_error=True)


@pytest.mark.parametrize("daemon", [False, True], ids=["alone", "with a daemon"])
@pytest.mark.parametrize("moved", ["XDG_DATA_HOME", "OMWATCH_STORE", "PI_CODING_AGENT_DIR"])
def test_a_bare_environment_has_the_same_notes_sessions_and_exclusions(home, moved, daemon):
    home.env |= {moved: str(home.root / "moved"), "XDG_CONFIG_HOME": str(home.root / "settings")}
    if moved == "PI_CODING_AGENT_DIR":
        home.sessions = home.root / "moved" / "sessions"
    home.ledger().chat("The courier is Pelican.")
    home.ledger(name="private.jsonl").chat("The courier is Quokka.")
    (config := home.root / "settings/omwatch/config.toml").parent.mkdir(parents=True)
    config.write_text('exclude = ["**/private.jsonl"]')
    home.json("install", "--no-service")
    home.json("note", "add", "The courier comes on Mondays.")
    if daemon:
        home.json("start"), home.json("sync")
    with connected(home, bare(home)) as server:
        said = server.search("courier")
        assert "Mondays" in said and "Pelican" in said and "Quokka" not in said
        server.note("The depot is in Viborg.")
    assert len(home.found("Viborg")) == 1
    home.json("uninstall")
    assert not list(home.root.glob(".local/**/agent-directory"))


def test_with_nothing_installed_a_bare_environment_follows_the_daemon(home):
    home.env["XDG_DATA_HOME"] = str(home.root / "moved")
    home.json("note", "add", "The courier comes on Mondays.")
    home.start()
    with connected(home, bare(home)) as server:
        assert "Mondays" in server.search("courier")


def test_a_store_that_the_server_is_given_wins_over_the_installations(home):
    home.json("install", "--no-service")
    home.start()
    own = {"OMWATCH_STORE": str(home.root / "own")}
    with connected(home, bare(home) | own) as server:
        server.note("The depot is in Viborg.")
        assert "Viborg" in server.search("depot")
    assert home.found("Viborg") == [] != home.found("Viborg", "--store", own["OMWATCH_STORE"])

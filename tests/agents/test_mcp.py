"""The MCP server in real Claude Code and real Codex, and its registration through their own commands."""

import json
import subprocess
import sys
import tomllib
import venv

import pytest

from tests.agents import asking
from tests.support.model import Call

DECISION = "We decided to ship every parcel with Pelican Post."
QUESTION = "Which courier did we choose for a parcel?"
SECOND_QUESTION = "Who takes a parcel?"
ALLOWED = ["--allowedTools", "mcp__omwatch"]
ELSEWHERE = ["/bin/echo", "of the user's own"]


def put_on_path(home, *agents):
    for each in agents:
        (home.bin / each.program.name).symlink_to(each.program)
        home.env = each.env | home.env


def install(home, *options):
    return " ".join(home.json("install", "--no-service", *options)["notices"])


def install_for(home, *agents):
    put_on_path(home, *agents)
    return install(home, "--with", ",".join(each.program.name for each in agents))


def servers(home):
    claude = json.loads((home.root / ".claude.json").read_text()).get("mcpServers", {})
    return claude, tomllib.loads((home.root / ".codex/config.toml").read_text()).get("mcp_servers", {})


def check(home):
    return next(
        each for each in json.loads(home.run("doctor", "--json").stdout)["checks"] if each["name"] == "mcp"
    )


def in_claude(tool, **arguments):
    return Call(f"mcp__omwatch__{tool}", arguments)


def in_codex(tool, **arguments):
    return Call(f"mcp__omwatch/{tool}", arguments)


def last_result(agent):
    """As the model got it."""
    request = agent.endpoint.requests[-1]
    blocks = request.get("input") or [
        block
        for each in request["messages"]
        if isinstance(each["content"], list)
        for block in each["content"]
    ]
    kinds = ("tool_result", "function_call_output", "custom_tool_call_output")
    return json.dumps([each for each in blocks if each.get("type") in kinds][-1])


def be_patient(codex):
    """On a busy machine even Python's start can take longer than Codex waits by default."""
    file = codex.folder / "config.toml"
    file.write_text(f"mcp_optional_startup_grace_ms = 60000\n{file.read_text()}")


@pytest.mark.parametrize("daemon", [False, True], ids=["alone", "with a daemon"])
def test_pi_claude_code_and_codex_share_one_memory(home, pi, claude, codex, daemon):
    for each in (home, claude, codex):
        each.env["XDG_DATA_HOME"] = str(home.root / "data")
    install_for(home, claude, codex), be_patient(codex)
    if daemon:
        home.start()
    session = pi(extension=False, stubs=()) if daemon else pi("--no-extensions", extension=False)
    session.prompt("Pick a courier.", DECISION)
    session.quit()
    assert (home.endpoint() != {}) == daemon

    claude.ask(QUESTION, in_claude("memory_search", query="parcel courier"), "Found.", options=ALLOWED)
    assert DECISION in last_result(claude) and QUESTION not in last_result(claude)
    claude.ask(
        "Keep that.", in_claude("memory_note", text="The depot is in Viborg."), "Kept.", options=ALLOWED
    )
    codex.ask(SECOND_QUESTION, in_codex("memory_search", query="parcel"), "Found.")
    assert DECISION in last_result(codex) and SECOND_QUESTION not in last_result(codex)
    assert "You have a memory" in json.dumps(claude.endpoint.requests)

    if not daemon:
        home.start()
    assert "The depot is in Viborg." in pi(extension=False).tool("memory_search", query="depot")
    home.json("sync")
    kept = [text for _, text in asking.everything(home).values()]
    assert QUESTION in kept and SECOND_QUESTION in kept
    assert [each for each in kept if "Pelican" in each or "Viborg" in each or "Saved" in each] == [DECISION]


def test_codex_in_code_mode_searches_and_that_is_not_archived(home, codex):
    codex.configure(model="gpt-6.3-astra")
    install_for(home, codex), be_patient(codex)
    home.json("note", "add", DECISION)
    codex.ask(
        QUESTION, Call("exec", 'text(await tools.mcp__omwatch__memory_search({query: "parcel"}))'), "Found."
    )
    assert DECISION in last_result(codex)
    home.json("sync")
    assert sorted(asking.everything(home).values()) == [("assistant", "Found."), ("user", QUESTION)]


def test_a_sandboxed_codex_saves_once_the_tools_are_approved_which_a_later_install_keeps(home, codex):
    install_for(home, codex), be_patient(codex)
    sandbox, file = ["--sandbox", "workspace-write"], codex.folder / "config.toml"
    codex.ask("Keep this.", in_codex("memory_note", text=DECISION), "No.", options=sandbox)
    assert "requires approval" in last_result(codex)
    table = "[mcp_servers.omwatch]\n"
    file.write_text(file.read_text().replace(table, f'{table}default_tools_approval_mode = "approve"\n'))
    install(home)
    codex.ask("Keep it now.", in_codex("memory_note", text=DECISION), "Kept.", options=sandbox)
    assert "Saved note" in last_result(codex)


def test_with_nobody_to_ask_what_is_sensitive_reaches_no_model_and_no_transcript(home, claude, codex):
    install_for(home, claude, codex), be_patient(codex)
    home.json("note", "add", "The deal is with Wombat.", "--privacy", "sensitive")
    home.json("note", "add", "The deal is signed.")
    claude.ask("What of it?", in_claude("memory_search", query="deal"), "Signed.", options=ALLOWED)
    codex.ask("What of it?", in_codex("memory_search", query="deal"), "Signed.")
    for each in (claude, codex):
        assert "is signed" in last_result(each)
        assert "Wombat" not in json.dumps(
            [each.endpoint.requests, *(file.read_text() for file in each.files())]
        )


def test_claude_code_asks_its_user_and_after_clear_finds_what_was_said_before(home, claude):
    install_for(home, claude)
    home.json("note", "add", "The deal is with Wombat.", "--privacy", "sensitive")
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(**claude.invocation("-p", *streams, *ALLOWED), **pipes) as process:

        def send(**message):
            print(json.dumps(message), file=process.stdin, flush=True)

        def say(prompt, *turns):
            claude.will_answer(prompt, *turns)
            send(type="user", message={"role": "user", "content": prompt})
            while (event := json.loads(process.stdout.readline()))["type"] != "result":
                if event["type"] == "control_request":
                    yes = {"action": "accept", "content": {"confirm": True}}
                    reply = {"subtype": "success", "request_id": event["request_id"], "response": yes}
                    send(type="control_response", response=reply)

        say(DECISION, in_claude("memory_search", query="deal"), "Good.")
        assert "Wombat" in last_result(claude)
        say("/clear")
        say(QUESTION, in_claude("memory_search", query="parcel"), "Found.")
    assert DECISION in last_result(claude) and QUESTION not in last_result(claude)


def test_install_registers_once_and_takes_out_only_its_own(home, claude, codex):
    claude.run("mcp", "add", "--scope", "user", "other", "--", *ELSEWHERE)
    codex.run("mcp", "add", "other", "--", *ELSEWHERE)
    before = servers(home)
    assert install_for(home, claude, codex).count("Registered") == 2
    for each in (registered := servers(home)):
        assert each["omwatch"]["args"] == ["-P", "-m", "omwatch", "mcp"]
    assert "Registered" not in install(home)
    assert check(home)["detail"] == "registered with Claude Code and Codex"
    assert "out of Claude Code" in install(home, "--without", "claude")
    assert servers(home) == (before[0], registered[1])
    assert "out of Codex" in home.run("uninstall").stdout
    assert servers(home) == before


def test_a_server_of_that_name_that_the_user_made_is_never_touched(home, claude, codex):
    command = [sys.executable, "-P", "-m", "omwatch", "mcp"]
    claude.run("mcp", "add", "--scope", "user", "omwatch", "--", *command)
    codex.run("mcp", "add", "omwatch", "--", *ELSEWHERE)
    before = servers(home)
    assert install_for(home, claude, codex).count("left as it is") == 2
    install(home, "--without", "claude"), home.json("uninstall")
    assert servers(home) == before


def test_another_agent_directory_leaves_the_first_ones_server(home, claude, codex):
    install_for(home, claude, codex)
    before = servers(home)
    home.env["PI_CODING_AGENT_DIR"] = str(home.root / "second")
    assert install(home, "--with", "claude,codex").count("left as it is") == 2
    home.json("uninstall")
    assert servers(home) == before


def test_settings_that_a_variable_moved_are_found_again_without_it(home, claude, codex):
    moved = {"CLAUDE_CONFIG_DIR": home.root / "a", "CODEX_HOME": home.root / "b"}
    home.env |= {name: str(folder) for name, folder in moved.items()}
    install_for(home, claude, codex)
    files = (home.root / "a/.claude.json", home.root / "b/config.toml")
    assert all("OMWATCH_REGISTERED_BY" in each.read_text() for each in files) and servers(home) == ({}, {})
    home.env = {name: value for name, value in home.env.items() if name not in moved}
    home.json("uninstall")
    assert not any("OMWATCH_REGISTERED_BY" in each.read_text() for each in files)


def test_the_command_for_taking_the_server_out_by_hand_names_the_moved_settings(home, claude, codex):
    home.env["CODEX_HOME"] = str(home.root / "Codex's")
    install_for(home, claude, codex)
    del home.env["CODEX_HOME"]
    path, home.env["PATH"] = home.env["PATH"], "/nowhere"
    notices = home.json("uninstall")["notices"]
    [advice] = [each.split("`")[-2] for each in notices if "config.toml" in each]
    subprocess.run(["sh", "-c", advice], env=home.env | {"PATH": path}, check=True)
    assert "OMWATCH_REGISTERED_BY" not in (home.root / "Codex's/config.toml").read_text()


def test_doctor_notices_a_registration_that_no_longer_runs_and_install_mends_it(home, claude, codex):
    install_for(home, claude, codex)
    registered = servers(home)
    python = registered[0]["omwatch"]["command"]
    venv.create(home.root / "emptied", symlinks=True)
    for file, broken, cause in (
        (home.root / ".claude.json", home.root / "gone/python", "No such file"),
        (codex.folder / "config.toml", home.root / "emptied/bin/python", "No module named omwatch"),
    ):
        file.write_text(file.read_text().replace(python, str(broken)))
        assert (found := check(home))["result"] == "fail" and cause in found["detail"]
        install(home)
        assert check(home)["result"] == "ok"
        assert servers(home) == registered
    codex.run("mcp", "remove", "omwatch")
    assert check(home)["result"] == "warn"


def test_install_says_what_is_missing_and_goes_on(home, claude, codex):
    home.env["PATH"] = str(home.bin)
    said = install(home, "--with", "claude,codex")
    assert "`claude` is not on the PATH" in said and "`codex` is not on the PATH" in said
    put_on_path(home, claude, codex)
    (hidden := home.root / "no-extra").mkdir()
    (hidden / "sitecustomize.py").write_text("import sys; sys.modules['mcp'] = None")
    home.env["PYTHONPATH"] = str(hidden)
    assert install(home).count("pip install 'mcp>=") == 2 and servers(home) == ({}, {})
    del home.env["PYTHONPATH"]
    (settings := home.root / ".claude.json").write_text("{ cut short")
    said = install(home)
    assert (
        ".claude.json cannot be read" in said
        and "with Codex" in said
        and settings.read_text() == "{ cut short"
    )
    (home.bin / "codex").unlink()
    assert "`codex mcp remove omwatch`" in home.run("uninstall").stdout

"""Real OpenCode and real Gemini CLI: the MCP server in them, their shells, and their files."""

import contextlib
import json
import shlex
import sqlite3

import pytest

from tests.agents import asking
from tests.agents.test_mcp import check, install
from tests.support.home import OMWATCH
from tests.support.model import Call
from tests.support.waiting import until

AGENTS = ("opencode", "gemini")
SEARCH = {"opencode": "omwatch_memory_search", "gemini": "mcp_omwatch_memory_search"}
SHELL = {"opencode": "bash", "gemini": "run_shell_command"}


def install_for(home, **agents):
    for name, agent in agents.items():
        (home.bin / name).symlink_to(agent.program)
        home.env = agent.env | home.env | {"PATH": max(agent.env["PATH"], home.env["PATH"], key=len)}
    return install(home, "--with", ",".join(agents))


def sessions_finding(home):
    return next(
        found
        for found in json.loads(home.run("doctor", "--json").stdout)["checks"]
        if found["name"] == "sessions"
    )


def test_a_decision_from_each_is_found_from_pi_and_from_the_other(home, pi, opencode, gemini):
    assert install_for(home, opencode=opencode, gemini=gemini).count("Registered the MCP server") == 2
    assert check(home)["detail"] == "registered with OpenCode and Gemini CLI"
    home.start()
    opencode.ask("Pick a courier.", "We decided on the courier Pelican Post.")
    gemini.ask("Pick a depot.", "We decided on the depot in Viborg.")
    until(
        lambda: (
            len(asking.sessions(home)) == 2 and asking.hits(home, "Pelican") and asking.hits(home, "Viborg")
        )
    )
    in_pi = pi(extension=False, stubs=())
    assert "Pelican Post" in in_pi.tool("memory_search", query="which courier did we decide on?")
    assert "Viborg" in in_pi.tool("memory_search", query="which depot did we decide on?")

    opencode.ask("Look one up.", Call(SEARCH["opencode"], {"query": "depot"}), "Found.")
    assert "Viborg" in json.dumps(opencode.endpoint.requests[-1])
    gemini.ask("Look one up.", Call(SEARCH["gemini"], {"query": "courier"}), "Found.")
    assert "Pelican" in json.dumps(gemini.endpoint.requests[-1])
    home.json("sync")
    assert sum("Viborg" in text or "Pelican" in text for _, text in asking.everything(home).values()) == 2


def test_uninstall_leaves_the_users_own_servers_and_comments(home, opencode, gemini):
    theirs = '  // mine\n  "mcp": {\n    "other": {"type": "local", "command": ["true"]} /* kept */\n  },\n'
    opencode.settings.write_text(opencode.settings.read_text().replace("{\n", "{\n" + theirs, 1))
    install_for(home, opencode=opencode, gemini=gemini)
    assert "Registered" not in install(home)
    home.json("uninstall")
    settings = opencode.settings.read_text()
    assert "omwatch" not in settings + (gemini.folder / "settings.json").read_text()
    assert all(words in settings for words in ("// mine", "/* kept */", '"other"'))
    assert "other" in opencode.run("mcp", "list")


@pytest.mark.parametrize("name", AGENTS)
def test_a_command_in_its_shell_has_the_agents_privacy_rules(home, request, name):
    agent = request.getfixturevalue(name)
    home.json("note", "add", "The vault is under the stoat.", "--privacy", "secret")
    home.json("note", "add", "The vault is painted green.")
    agent.ask(
        "Look.", Call(SHELL[name], {"command": f"{OMWATCH} search vault", "description": "Search"}), "Seen."
    )
    seen = json.dumps(agent.endpoint.requests[-1])
    assert "painted green" in seen
    assert "stoat" not in seen


@pytest.mark.parametrize("name", AGENTS)
def test_its_resume_command_resumes_and_a_forgotten_session_stays_out_of_its_fork(home, request, name):
    agent = request.getfixturevalue(name)
    session = agent.ask("The stoat is a secret.", "Noted.")
    asking.read_all(home)
    _program, *options = shlex.split(asking.sessions(home)[session]["resume"])
    agent.run(*(["run", *options] if name == "opencode" else [*options, "-p"]), "More.")
    assert "stoat" in json.dumps(agent.endpoint.requests[-1])
    home.json("sync")
    home.json("forget", "--session", session, "--yes")
    fork = agent.ask("Something new.", "Yes.", fork=session)
    home.json("sync", "--rescan")
    assert asking.conversation(home, fork) == [("user", "Something new."), ("assistant", "Yes.")]
    assert b"stoat" not in home.stored_bytes()


def test_opencodes_database_is_not_written_and_its_writer_is_not_blocked(home, opencode):
    session = opencode.ask("Pick a courier.", "Pelican Post.")
    with contextlib.closing(sqlite3.connect(opencode.database)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def files():
        return {file.name: file.read_bytes() for file in opencode.database.parent.glob("opencode.db*")}

    before = files()
    asking.read_all(home)
    assert files() == before
    home.start()
    with contextlib.closing(sqlite3.connect(opencode.database, timeout=0)) as db:
        db.execute("BEGIN IMMEDIATE")
        db.execute(
            "UPDATE part SET data = replace(data, 'Pelican', 'Heron'), time_updated = time_updated + 60000"
        )
        home.json("sync")
        assert asking.conversation(home, session)[-1] == ("assistant", "Pelican Post.")
        db.commit()
        until(
            lambda: (
                asking.conversation(home, session)
                == [("user", "Pick a courier."), ("assistant", "Heron Post.")]
            )
        )


@pytest.mark.parametrize(
    ("change", "notice"),
    [
        ("ALTER TABLE part RENAME COLUMN data TO body", "not in the form that OpenCode 1 writes"),
        ("UPDATE session SET version = '2.0.0'", "sessions of OpenCode 2.0.0"),
    ],
)
def test_an_unknown_schema_or_version_is_named_and_the_rest_goes_on(home, opencode, change, notice):
    session = opencode.ask("Pick a courier.", "Pelican Post.")
    home.configure("[sessions]\nkeep_deleted = false\n")
    asking.read_all(home)
    assert sessions_finding(home)["result"] == "ok"
    with contextlib.closing(sqlite3.connect(opencode.database, isolation_level=None)) as db:
        db.execute(change)
    (ledger := home.ledger()).say("Pi goes on.")
    home.json("sync")
    assert set(asking.sessions(home)) == {session, ledger.session_id}
    assert notice in sessions_finding(home)["detail"]


def test_a_chat_of_gemini_in_another_form_is_named(home):
    (chats := home.root / ".gemini/tmp/shop/chats").mkdir(parents=True)
    (chats / "session-new.jsonl").write_text('{"format": 9}\n{"turn": "Hello."}\n')
    asking.read_all(home)
    assert "session-new.jsonl" in sessions_finding(home)["detail"]
    (chats / "session-old.json").write_text("{}")
    assert "session-old.json" in sessions_finding(home)["detail"]


def test_settings_that_gemini_itself_refuses_are_named_and_stay(home, gemini):
    file = gemini.folder / "settings.json"
    file.write_bytes(saved := file.read_text().encode("utf-8-sig"))
    said = install_for(home, gemini=gemini)
    assert "failed on ~/.gemini/settings.json" in said
    assert "\x1b" not in said
    assert file.read_bytes() == saved

"""A release's extension, in real Pi, against the checkout's daemon. Every command here is harmless."""

import json
import re

import pytest

from tests.support.model import Call
from tests.support.pi import KNOWLEDGE
from tests.support.waiting import until

FACT = "Invoices are numbered by the quokka service"
# Only a flush archives, so a record that is found shows that the barrier held.
CONFIG = """\
file_events = false
sweep_seconds = 0

[guard]
block = ["touch blocked*"]
ask = ["touch asked*"]
"""


@pytest.fixture(autouse=True)
def installed(home, release):
    release.install_extension(home)
    home.configure(CONFIG)
    yield
    for file in (release.folder / "extension").glob("*.ts"):
        assert (home.extension / file.name).read_bytes() == file.read_bytes()


@pytest.fixture
def start(home, release, pi):
    """Starts the daemon and Pi. The session's `notices` then leave out the one about versions."""

    def start():
        home.start()
        session, version = pi(extension=False), home.endpoint()["version"]
        if version != release.version:
            warning = f"the extension is version {release.version} and the daemon is {version}."
            assert until(session.notices) == [f"omwatch: {warning} Run `omwatch install`, then /reload."]
            every = session.notices
            session.notices = lambda: every()[1:]
        return session

    return start


def ran(home, session, name):
    session.prompt("Run it.", Call("bash", {"command": f"touch {name}"}))
    return (home.project / name).exists()


def test_the_barrier_holds_and_recall_reaches_a_deleted_session(home, pi, start):
    home.install_lean_ctx()
    pi.connect_lean_ctx()
    session = start()
    session.prompt("Who numbers them?", "The quokka does, from 1000 up.")
    id = session.observe(FACT, sources=[session.leaf()])
    assert id not in home.archived()
    found = session.tool(KNOWLEDGE, action="recall", query="quokka")
    assert (f"om:observation:{id}" in found, "[omwatch]" in found) == (True, True)
    before_compaction = session.observe("Refunds need two approvals")
    session.compact()
    assert before_compaction in home.archived()

    earlier = session.file()
    session.call("new_session")
    earlier.unlink()
    home.json("sync")
    result = session.result("recall", id=id)
    assert "The quokka does, from 1000 up." in result["content"][0]["text"]
    assert result["details"]["sourceEntries"]
    assert session.tool("recall", id="f" * 12) == "recall ran"
    assert session.notices() == []


def test_the_memory_tools_core_notes_and_the_question_about_a_sensitive_memory(home, pi, start):
    home.json("note", "add", "Never round before summing", "--core")
    session = start()
    id = session.observe(FACT, "low")
    assert "Never round before summing" in str(pi.model.requests[-1]["messages"][0])
    assert f"[{id}]" in session.tool("memory_search", query="how are invoices numbered?")
    assert FACT in session.tool("memory_search", id=id)

    saved = session.tool("memory_note", text="Releases are cut on Tuesdays", evidence="the user said so")
    [note] = re.findall("[0-9a-f]{12}", saved)
    assert f"[{note}]" in session.tool("memory_search", query="releases")
    assert "the user said so" in session.tool("recall", id=note)
    session.tool("memory_close", id=note)
    assert f"[{note}]" not in session.tool("memory_search", query="releases")
    assert session.questions() == []

    home.json("privacy", id, "sensitive")
    for session.confirm in (False, True):
        for tool, arguments in (("memory_search", {"query": "quokka"}), ("recall", {"id": id})):
            asked = len(session.questions())
            assert (FACT in session.tool(tool, **arguments)) == session.confirm
            assert [FACT in each["message"] for each in session.questions()[asked:]] == [True]
    assert session.notices() == []


def test_the_gate_judges_through_the_daemon_and_then_through_the_command_line(home, start):
    session = start()

    def check(suffix):
        asked = len(session.questions())
        assert (ran(home, session, f"blocked-{suffix}"), ran(home, session, f"plain-{suffix}")) == (
            False,
            True,
        )
        assert len(session.questions()) == asked
        for session.confirm in (False, True):
            assert ran(home, session, f"asked-{suffix}") == session.confirm

    # With no command line to fall back on, only the daemon can have judged.
    manifest = home.extension / "install.json"
    intact = manifest.read_text()
    manifest.write_text(json.dumps(json.loads(intact) | {"command": []}))
    check("daemon")
    manifest.write_text(intact)
    assert "integrity" in session.tool("guard_integrity")
    assert session.notices() == []

    home.json("stop")
    check("command-line")
    verdicts = home.json("guard", "audit", "--event", "verdict")["events"]
    assert [each["decision"] for each in verdicts] == ["block", "allow", "ask", "ask"] * 2
    assert ["omwatch start" in each for each in session.notices()] == [True]


def test_the_off_switch_and_the_commands(home, start):
    session = start()
    before = session.observe(FACT)
    assert "archived 1 new record" in session.command("/om:leanctx-sync")
    assert "persistence is off" in session.command("/om:leanctx-sync off")
    session.observe("The takeover of Wombat Ltd is on Friday")
    report = session.command("/omwatch")
    assert (f"omwatch {home.endpoint()['version']}" in report, "persistence is off" in report) == (True, True)
    assert "persistence is on" in session.command("/om:leanctx-sync on")
    after = session.observe("Refunds need two approvals")
    assert "archived 1 new record" in session.command("/om:leanctx-sync --all --rescan")
    assert (home.archived(), len(session.notices())) == ([before, after], 5)
    assert home.json("search", "wombat", code=1)["hits"] == []


def test_it_starts_a_daemon_that_is_missing(home, pi):
    pi(extension=False)
    pid = until(home.endpoint)["pid"]
    assert home.json("stop")["pid"] == pid

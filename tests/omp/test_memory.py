"""One archive, the tools, core notes and hints, in real Oh-My-Pi."""

import json

import pytest

from tests.e2e.test_hints import FAILS, WORKS
from tests.e2e.test_notes import FACT, system_prompt
from tests.omp.driver import tool_names
from tests.support.home import OMWATCH
from tests.support.pi import EXTENSION
from tests.support.waiting import until


def archives(home):
    return list(home.root.rglob("evidence.sqlite"))


def daemon_answers(home):
    return home.endpoint() and home.run("status").returncode == 0


def test_each_agent_finds_what_was_said_and_saved_in_the_other(home, omp, pi):
    home.json("install", "--no-service", "--with", "omp")
    first = omp()
    until(lambda: daemon_answers(home))
    daemon = home.endpoint()["pid"]
    first.prompt("the quokka service listens on port 7311")
    assert {"memory_search", "memory_note", "memory_close"} <= set(tool_names(omp.model.requests[-1]))
    first.tool("memory_note", text=FACT)

    second = pi(extension=False)
    assert "7311" in second.tool("memory_search", query="quokka service port")
    assert FACT in second.tool("memory_search", query="when are releases cut?")
    second.prompt("the narwhal cache expires after 19 minutes")
    until(lambda: home.hits("narwhal"))
    assert "19 minutes" in first.tool("memory_search", query="narwhal cache")

    [note] = home.json("note", "list")["notes"]
    first.tool("memory_close", id=note["id"])
    assert FACT not in second.tool("memory_search", query="when are releases cut?")
    assert archives(home) == [home.archive]
    assert home.endpoint()["pid"] == daemon
    assert first.notices() == []


@pytest.mark.parametrize("how", ["usual", "profile", "its own", "shared"])
def test_it_uses_pis_archive_wherever_that_is_and_so_does_its_shell(home, omp, how):
    home.agent = home.root / "elsewhere"
    home.state = home.agent / "observational-memory"
    home.env["PI_CODING_AGENT_DIR"] = str(home.agent)
    own = {
        "usual": omp.agent,
        "profile": home.root / ".omp/profiles/work/agent",
        "its own": omp.agent,
        "shared": home.agent,
    }[how]
    omp.configure(own)
    home.json("install", "--no-service", "--with", "omp")
    named = {"PI_CODING_AGENT_DIR": own if how in ("its own", "shared") else ""}
    session = omp(*(["--profile", "work"] if how == "profile" else []), env=named)
    until(lambda: daemon_answers(home))
    session.prompt("the quokka service listens on port 7311")
    session.tool("memory_search", query="anything")
    assert "7311" in session.tool("bash", command=f"{OMWATCH} search quokka")
    assert "7311" in session.call("bash", command=f"{OMWATCH} search quokka")["output"]
    assert archives(home) == [home.state / "evidence.sqlite"]
    assert "OMWATCH_AGENT_DIR" not in session.file().read_text()


@pytest.mark.parametrize("is_pis", [False, True])
def test_with_no_copy_to_say_so_a_directory_counts_as_pis_only_if_pi_has_used_it(home, omp, pi, is_pis):
    named = home.root / "named"
    omp.configure(named)
    if is_pis:
        pi.configure(named)
        home.env["PI_CODING_AGENT_DIR"] = str(named)
    home.json("start")
    session = omp("-e", EXTENSION, env={"PI_CODING_AGENT_DIR": named})
    session.tool("memory_note", text=FACT)
    assert len(home.json("note", "list")["notes"]) == 1
    assert session.notices() == []


def test_core_notes_are_in_every_system_prompt_once_even_with_the_daemon_away(home, omp):
    home.json("install", "--no-service", "--with", "omp,context")
    home.json("note", "add", FACT, "--core")
    home.start()
    session = omp()
    session.prompt("one", WORKS)
    session.prompt("two")
    home.json("stop")
    session.prompt("three")
    [prompt] = {system_prompt(each) for each in omp.model.requests if each.get("tools")}
    assert prompt.count(FACT) == 1
    assert prompt.count("<core_notes>") == 1
    assert len(prompt) > 2000, "its own prompt must still be there"


def test_the_third_failure_brings_a_hint_which_is_not_archived(home, omp):
    home.json("install", "--no-service", "--with", "omp,context")
    home.json("note", "add", "If libfrob.so.3 cannot open its shared object file, run make quokka")
    home.start()
    session = omp()
    session.prompt("build it", FAILS, FAILS, FAILS, WORKS)
    seen = ["quokka" in json.dumps(each) for each in omp.model.requests if each.get("tools")]
    assert seen == [False, False, False, True, True]
    assert [each["isError"] for each in session.seen("tool_execution_end")] == [True, True, True, False]
    home.json("sync")
    assert ["libfrob" in " ".join(home.said()), "quokka" in " ".join(home.said())] == [True, False]


def test_print_mode_ends_with_the_daemon_there_or_stopped(home, omp):
    home.json("install", "--no-service", "--with", "omp,context,guard")
    home.start()
    omp.model.script.append(WORKS)
    assert omp.print("the quokka service").stdout.strip() == "ok"
    until(lambda: home.hits("quokka"))
    home.json("stop")
    omp.model.script.append(WORKS)
    assert omp.print("again").stdout.strip() == "ok"

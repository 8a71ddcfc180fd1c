"""The commands, flags, requests and config keys that came with version 0.2.0."""

import json
import signal
import subprocess

from tests.release.scenario.steps import ids
from tests.support import transcripts

CONFIG = """\
[sessions]
enabled = true
keep_deleted = false
keep = "365d"
"""
PATIENT = {"timeout_ms": 60_000}


def play(home, steps):
    assert "claude" in steps.command("install --yes --no-service --with claude")["parts"]
    session = transcripts.ClaudeCode(home)
    session.write(session.exchange("Round the quokka totals", "cat cart.py", "total = 1", "They round up."))
    other = transcripts.Pi(home, home.repository("old-shop"))
    other.write(other.exchange("Start the wallaby shop", "ls", "cart.py", "Started."))
    ledger = home.ledger()
    memory = ledger.observe("Totals are rounded by the quokka service")
    ledger.reflect("One service does all rounding", [memory])
    home.json("sync")

    passage = _session_commands(home, steps.command, session)
    _project_commands(home, steps.command, other)
    _other_commands(home, steps)
    home.start(flush_only=True)
    here = {"project": str(home.project)}
    _session_requests(steps.request, here, session, passage)
    _note_requests(steps.request, here, memory)
    _other_requests(home, steps.request, here, other)
    _forget(home, steps, here)
    _config(home, steps, other)
    steps.command("install --service")
    steps.command("uninstall")


def _session_commands(home, run, session):
    here = ("--project", home.project, "--store", home.notes)
    filters = "--since yesterday --until today --agent claude --file cart.py"
    hit = run(f"search quokka --kind passage {filters} --session", session.session_id)["hits"][0]
    assert hit["role"] == "user"
    assert hit["session_id"] == session.session_id
    listed = run(f"session list {filters} --limit 5 --scope all", *here)["sessions"]
    assert ids(listed) == [session.session_id]
    shown = run("session show", session.session_id[:8], "--around", hit["id"], "--scope", "all", *here)
    assert hit["id"] in ids(shown["passages"])
    run("session show nobody")
    assert run("recall", hit["id"], name="a passage")["kind"] == "passage"
    return hit["id"]


def _project_commands(home, run, other):
    here = ("--project", home.project)
    assert len(run("project list")["projects"]) == 2
    assert run("project link", other.cwd, *here)["changed"] == [str(other.cwd)]
    assert [project["why"] for project in run("project show", *here)["projects"]] == ["self", "linked"]
    assert run("project unlink", other.cwd, *here)["changed"] == [str(other.cwd)]


def _other_commands(home, steps):
    run, here = steps.command, ("--project", home.project, "--store", home.notes)
    old = home.json("note", "add", "We deploy on Mondays")["id"]
    new = run("note add 'We deploy on Fridays' --replaces", old)
    assert new["closed"] == [old]
    assert run("note core", new["id"], *here)["core"]
    assert not run("note core --off", new["id"])["core"]

    elsewhere = ("--or-cwd", "/", "--session-file", home.root / "none.jsonl")
    assert run("guard test 'rm -rf usr' --session s1", *elsewhere)["decision"] != "allow"
    home.json("backup", home.root / "backup")
    assert not any(run("restore", home.root / "backup", *here)["added"].values())
    run("restore", home.root / "missing", name="no backup")
    run("mcp")
    _first_line(home, steps, "browse --no-open --port 0", *here)
    _first_line(home, steps, "demo --browse --no-open")


def _first_line(home, steps, line, *more):
    """For a command that serves until Ctrl-C."""
    command = [home.executable, *line.split(), *map(str, more), "--json"]
    with subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            address = json.loads(server.stdout.readline())
        finally:
            server.send_signal(signal.SIGINT)
    assert address["url"].startswith("http://127.0.0.1:")
    flags = [str(word) for word in more if str(word).startswith("-")]
    steps.keep(" ".join(["omwatch", line, *flags]), "", address, exit=0)


def _session_requests(ask, here, session, passage):
    filters = {"since": "yesterday", "until": "today", "by": "claude", "file": "cart.py", **here}
    found = ask("search", query="quokka", kind="passage", session=session.session_id, **filters)
    assert passage in ids(found["hits"])
    in_context = ask("search", query="quokka", session_id=session.session_id, agent=True, **filters)
    assert passage not in ids(in_context["hits"])
    assert ids(ask("session_list", limit=1, without_files=True, **filters)["sessions"]) == [
        session.session_id
    ]
    assert ask("session_list", after=session.session_id, **filters)["sessions"] == []
    assert ask("session_show", id=session.session_id, around=passage, **here)["total"] == 4

    page = ask("session_page", id=session.session_id, around=passage, **here)
    assert len(page["turns"]) == 4
    assert ask("session_page", id=session.session_id, start=page["start"], **here)["turns"] == page["turns"]
    assert ask("session_page", id=session.session_id, end="end", **here)["turns"] == page["turns"]
    assert sum(day["messages"] for day in ask("activity", until="today", days=2, **here)["days"]) >= 4


def _note_requests(ask, here, memory):
    assert ask("describe", id=memory, with_later=True, **here)["evidence"]
    note = ask("note_add", text="Totals are rounded in the cart", replaces=memory, **here)["id"]
    assert ask("describe", "replaced", id=memory, with_later=True, **here)["replaced_by"]["id"] == note
    assert ask("notes_changed", **here)["errors"] == []
    assert ask("note_core", id=note, off=False, **here)["core"]
    assert note in ask("given", page=0, **here)["block"]
    assert ask("note_history", id=note, **here)["events"][0]["item"]["id"] == note


def _other_requests(home, ask, here, other):
    assert ask("catch_up", **PATIENT)["bytes_behind"] == 0
    assert ask("disk_usage")["by_kind"]["conversation"] > 0
    assert ask("status", problems_only=True, **here)["version"]
    assert ask("audit", event="verdict", limit=1)["events"][0]["session"] == "s1"
    assert len(ask("project_list")["projects"]) == 2
    assert ask("project_link", other=str(other.cwd), **here)["changed"] == [str(other.cwd)]
    assert len(ask("project_show", **here)["projects"]) == 2
    assert ask("project_unlink", other=str(other.cwd), **here)["changed"] == [str(other.cwd)]
    ask("project_link", other=str(other.cwd), agent=True, **here)
    assert ask("restore", folder=str(home.root / "backup"), **here)["errors"] == []
    ask("restore", folder=str(home.root / "backup"), agent=True, **here)
    assert ask("restore_progress")["done"] == 0


def _forget(home, steps, here):
    assert steps.request("forget", matching="They round up", **here)["passages"] == 1
    assert steps.command("forget --yes --matching 'They round up'")["forgotten"] == 1
    assert "They round up." not in home.said()


def _config(home, steps, other):
    home.configure(CONFIG)
    other.path.unlink()
    home.json("sync")
    assert steps.command("search wallaby --scope all", name="its file is gone")["hits"] == []

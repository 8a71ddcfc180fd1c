"""A privacy decision covers every copy of its text, and outlasts damage and a wrong clock."""

import json
import os
import subprocess
import sys
from datetime import date

import pytest

from tests.restoring.comparing import as_agent
from tests.support.checkouts import checkout, git
from tests.support.ledgers import encode

TWO_YEARS_AHEAD = "import time\nreal = time.time\ntime.time = lambda: real() + 730 * 86400"


def run_with(home, patch, *words):
    code = f"{patch}\nimport sys\nsys.argv[1:] = {words!r}\nfrom omwatch.cli import main\nmain()"
    subprocess.run(
        [sys.executable, "-c", code], env=home.env, cwd=home.project, check=True, capture_output=True
    )


@pytest.mark.parametrize("loss", ["renamed", "emptied", "dangling", "cut short"])
def test_the_last_good_config_holds_until_the_user_edits_it(home, loss):
    client = home.repository("client")
    config = home.configure(f'sweep_seconds = 60\nexclude = ["{client}"]\n')
    home.start()
    config.unlink()
    if loss == "dangling":
        config.symlink_to(home.root / "nowhere")
    elif loss != "renamed":
        config.write_text("sweep_seconds = 60\n" if loss == "cut short" else "")
    id = home.ledger(client).observe("the client's secret")
    home.json("sync"), home.stop(), home.start(), home.json("sync")
    assert home.archived() == []
    assert [problem["code"] for problem in home.json("status", code=1)["problems"]] == ["config_lost"]
    config.unlink(missing_ok=True), config.write_text("exclude = []\n")
    home.json("sync")
    assert home.archived() == [id]


def test_deleted_tombstones_hold_until_a_rescan(home):
    ledger = home.ledger()
    first, second = ledger.observe("quokka"), ledger.observe("wombat")
    home.json("forget", first, "--yes")
    lines = (file := home.state / "tombstones.jsonl").read_text()
    home.json("forget", second, "--yes")
    file.write_text(lines)
    ledger.observe("wombat"), home.json("sync")
    assert home.archived() == []
    assert "tombstones_lost" in home.run("status", "--json").stdout
    home.json("sync", "--rescan")
    assert set(home.archived()) == {second}


def test_a_clock_that_jumps_ahead_expires_nothing(home):
    ledger = home.ledger()
    ledger.chat("kept", timestamp="2018-06-01T00:00:00.000Z")
    home.configure(f'sessions.keep = "{(date.today() - date(2018, 1, 1)).days}d"\n')
    home.json("sync")
    ledger.path.unlink()
    for _ in range(2):
        run_with(home, TWO_YEARS_AHEAD, "sync")
    home.json("sync")
    assert home.said() == ["kept", "ok"]
    for days in (730, 732):  # once the clock has gone on from there, it is believed
        run_with(home, TWO_YEARS_AHEAD.replace("730", str(days)), "sync")
    assert home.said() == []


def test_a_future_date_neither_hides_a_note_nor_outranks_a_reversal(home):
    run_with(home, TWO_YEARS_AHEAD, "note", "add", "The mascot is a quokka")
    [hit] = home.hits("mascot")
    assert hit["date"] > str(date.today())
    home.ledger().say("We decided to keep carts in Redis", timestamp="2199-01-01T00:00:00.000Z")
    home.ledger().say("We switched carts from Redis to Postgres")
    home.json("sync")
    assert "Postgres" in home.hits("where are carts kept")[0]["text"]


def test_a_secret_covers_the_rest_of_its_exchange_in_another_memorys_evidence(home):
    ledger = home.ledger()
    prompt, reply = ledger.chat("The code name is quokka", "Noted: wombat")
    secret, other = ledger.observe("a code name", [prompt]), ledger.observe("the assistant agreed", [reply])
    home.json("sync"), home.json("privacy", secret, "secret")
    assert "assistant agreed" in as_agent(home, "recall", other)
    assert "wombat" not in as_agent(home, "recall", other)
    assert other not in as_agent(home, "search", "wombat")


@pytest.mark.parametrize(
    "decision", [("privacy", "secret"), ("forget", "--yes")], ids=["secret", "forgotten"]
)
@pytest.mark.parametrize("copied_by", ["correction", "leaving core"])
def test_a_level_or_a_forget_covers_the_earlier_copies_of_a_note(home, copied_by, decision):
    first = home.json("note", "add", "The code name is quokka", "--core")["id"]
    if copied_by == "correction":
        home.json("note", "add", "The code name is quokka two", "--replaces", first)
    else:
        home.json("note", "core", first, "--off")
    [current] = home.json("note", "list")["notes"]
    home.json(decision[0], current["id"], decision[1])
    for words in (("note", "list", "--closed"), ("recall", first), ("note", "export")):
        assert "quokka" not in as_agent(home, *words)


def test_a_name_that_was_forgotten_stays_out_of_the_next_compaction(home):
    ledger = home.ledger()
    ledger.chat("Call Quokka Ltd"), ledger.chat("Something else")
    home.json("forget", "--matching", "Quokka", "--yes")
    ledger.compact("The user wants to call Quokka Ltd", ledger.leaf)
    for _ in range(2):
        home.json("sync")
        assert b"uokka" not in home.stored_bytes()
        home.rebuild()


@pytest.mark.parametrize("cut", [1, 20, 70])
@pytest.mark.parametrize("ending", [b"\n", b""], ids=["its own line", "fused with the next"])
def test_a_damaged_switch_means_off(home, cut, ending):
    ledger = home.ledger()
    ledger.chat("before")
    switch = ledger.entry("custom", customType="omwatch.persistence", data={"enabled": False})
    ledger.write(
        encode({key: switch[key] for key in ("type", "customType", "data", *switch)})[: -cut - 1] + ending
    )
    ledger.observe("the quokka"), ledger.switch(True), ledger.chat("after")
    home.json("sync")
    assert home.said() == ["before", "ok", "after", "ok"]
    assert b"quokka" not in home.stored_bytes()


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("tail -1 ~/.pi/agent/sessions/--shop--/1.jsonl | jq -r .text", "quokka"),
        ("grep -rh code ~/.local/share/omwatch/notes", "quokka"),
        ("tail 1.jsonl", '{"type":"message","id":"a","parentId":"b","timestamp":"c","text":"quokka"}'),
        ("grep -r code ~", "- (since 2026-01-01) quokka [id:2cddcb613804 privacy:secret]"),
    ],
)
def test_output_from_omwatchs_or_an_agents_own_files_is_not_kept(home, command, output):
    ledger = home.ledger()
    result = ledger.call("bash", output, command=command)
    if output != "quokka":
        ledger.observe("looked at a file", [result])
    home.json("sync")
    assert command in home.said()
    assert b"quokka" not in home.stored_bytes()


def test_rows_from_an_excluded_folder_stay_out_of_a_session_that_began_above_it(home):
    client = home.repository("work/client")
    home.configure(f'exclude = ["{client}"]\n'), home.json("install", "--no-service", "--with", "claude")
    (folder := home.root / ".claude/projects/work").mkdir(parents=True)
    rows = [
        {"type": "user", "sessionId": "s", "uuid": text, "cwd": str(cwd), "message": {"content": text}}
        for text, cwd in (("above", client.parent), ("quokka", client), ("back", client.parent))
    ]
    (folder / "s.jsonl").write_bytes(b"".join(map(encode, rows)))
    home.json("sync")
    assert home.said() == ["above", "back"]


def test_an_agent_cannot_make_a_backup(home):
    home.json("note", "add", "a note")
    assert (
        json.loads(as_agent(home, "backup", home.project / "copy", "--json"))["error"]["code"] == "needs_user"
    )
    assert not (home.project / "copy").exists()


def test_a_colour_code_does_not_hide_a_secret_in_a_notes_evidence(home):
    evidence = "DB_PASSWORD\x1b[0m=Jk5sU9qa3Xr"
    assert home.json("note", "add", "a note", "--evidence", evidence, code=2)["error"]["code"] == "secret"


def test_a_note_stays_with_the_clone_of_a_template_that_saved_it(home):
    template = "git@example.com:acme/template.git"
    first = checkout(home, "first", template)
    id = home.json("note", "add", "The first client is Quokka", "--core", cwd=first)["id"]
    git(home, first, "remote", "set-url", "origin", "git@example.com:acme/quokka.git")
    second = checkout(home, "second", template)
    own = home.json("note", "add", "The second client is Wombat", cwd=second)["id"]
    for folder, expected in ((second, own), (first, id)):
        assert [note["id"] for note in home.json("note", "list", cwd=folder)["notes"]] == [expected]


def test_a_second_agent_directory_on_one_archive_is_told_why_nothing_is_read(home):
    home.start()
    (second := home.root / "second/sessions").mkdir(parents=True)
    os.symlink(home.state, second.parent / "observational-memory")
    home.env["PI_CODING_AGENT_DIR"] = str(second.parent)
    assert [problem["code"] for problem in home.json("status", code=1)["problems"]] == ["shared_archive"]
    home.configure(f'watch = ["{second}"]\n')
    assert home.json("status")["healthy"]

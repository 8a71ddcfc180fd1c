"""`omwatch session`, and what `install`, `status` and `doctor` say of conversations."""

import shlex

from tests.support.ledgers import encode


def test_list_has_titles_files_and_the_command_that_resumes_each(home):
    (folder := home.project / "it's here").mkdir()
    first, second, deleted = home.ledger(), home.ledger(folder), home.ledger()
    first.chat("fix the   cart\nplease")
    first.call("read", path="README.md"), first.call("write", path="src/cart.py", content="x")
    second.chat("hello"), second.append("session_info", name="Named by hand")
    deleted.chat("soon gone")
    home.ledger(home.repository("other")).chat("another project")
    home.json("sync")
    deleted.path.unlink()
    listed = home.json("session", "list")["sessions"]
    assert [(each["id"], each["title"], each["exists"], each["resume"]) for each in listed] == [
        (deleted.session_id, "soon gone", False, None),
        (
            second.session_id,
            "Named by hand",
            True,
            f"cd {shlex.quote(str(folder))} && pi --session {second.path}",
        ),
        (first.session_id, "fix the cart please", True, f"pi --session {first.path}"),
    ]
    assert listed[2]["written"] == ["src/cart.py"]
    assert listed[2]["read"] == ["README.md"]
    assert listed[2]["file"] == str(first.path)
    assert listed[2]["started"] < listed[2]["ended"] < listed[1]["ended"]
    for arguments, count in {("--file", "src"): 1, ("--limit", "2"): 2, ("--scope", "all"): 4}.items():
        assert len(home.json("session", "list", *arguments)["sessions"]) == count
    assert home.json("session", "list", "--since", "today", code=1)["sessions"] == []


def test_show_gives_a_forks_whole_conversation_or_the_part_around_a_passage(home):
    parent = home.ledger()
    for number in range(30):
        parent.say(f"turn {number}")
    fork = parent.fork(home.sessions / "fork.jsonl")
    entry = fork.say("its own \x1b[2J" + " word" * 400)
    home.json("sync")
    shown = home.json("session", "show", fork.session_id[:8])["passages"]
    assert [each["text"] for each in shown[:30]] == [f"turn {n}" for n in range(30)]
    assert shown[30]["entry_id"] == entry
    around = home.json("session", "show", parent.path, "--around", shown[15]["id"])["passages"]
    assert around == shown[5:26]
    printed = home.run("session", "show", fork.session_id).stdout
    assert "\x1b" not in printed
    assert printed.rpartition("its own")[2].count(" word") == 400
    assert printed.count("  user  ") == 31
    assert home.json("session", "show", "nothing", code=1)["error"]["code"] == "not_found"
    assert (
        home.json("session", "show", parent.session_id, "--around", shown[30]["id"], code=1)["error"]["code"]
        == "not_found"
    )


def test_install_says_what_is_kept_and_how_to_keep_it_out(home):
    said = home.run("install", "--no-service", "--with", "claude").stdout
    assert all(
        each in said for each in ("Pi, Oh-My-Pi and Claude Code", "`exclude`", "`sessions.enabled = false`")
    )


def test_adding_an_agent_reaches_a_daemon_that_is_running(home):
    row = {
        "type": "user",
        "uuid": "u",
        "sessionId": "s",
        "cwd": str(home.project),
        "message": {"content": "quokka"},
    }
    (folder := home.root / ".claude" / "projects" / "shop").mkdir(parents=True)
    (folder / "s.jsonl").write_bytes(encode(row))
    home.json("install", "--no-service"), home.json("start")
    assert "install --with claude" in home.json("sync", folder, code=1)["ignored"][0]["reason"]
    home.json("install", "--no-service", "--with", "claude"), home.json("sync")
    assert [hit["agent"] for hit in home.hits("quokka")] == ["claude"]


def test_unknown_rows_are_counted_and_a_file_that_yields_nothing_is_named(home):
    fine, with_no_entries = home.ledger(), home.ledger()
    fine.chat("hello")
    for ledger in (fine, with_no_entries):
        ledger.append("utterance", words="a newer format")
    home.json("sync")
    report = home.json("status", code=1)
    assert report["ledgers"]["unknown_rows"] == 2
    assert report["archive"]["passages"] == 2
    assert report["project"]["sessions"] == 1
    said = home.run("doctor").stdout
    assert f"/{with_no_entries.path.name}" in said
    assert f"/{fine.path.name}" not in said

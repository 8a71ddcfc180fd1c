import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from tests.support.ledgers import observation
from tests.support.waiting import until


@pytest.mark.parametrize("daemon", [False, True])
def test_a_memory_and_its_evidence_are_gone_from_the_files_and_from_lean_context(home, story, daemon):
    ledger, doomed, kept = story
    ledger.fork(home.sessions / "fork.jsonl")
    home.install_lean_ctx()
    if daemon:
        home.start()
    home.json("sync")
    assert b"quokka" in home.stored_bytes()
    assert "quokka" in str(home.facts())
    done = home.json("forget", doomed[:6], "--yes")
    assert done["forgotten"] == 2
    assert done["shared_evidence"] == kept[:1]
    assert done["reflections"][0]["id"] == kept[1]
    assert [word for word in (b"quokka", b"zebrafish") if word in home.stored_bytes()] == []
    assert sorted(key[-12:] for key in home.facts()) == sorted(kept)
    assert [
        home.run(*each).returncode
        for each in (["recall", doomed], ["search", "quokka"], ["search", "zebrafish"])
    ] == [1] * 3
    assert home.json("search", "harmless")["hits"][0]["id"] == kept[0]
    details = home.json("recall", kept[0])["details"]
    assert [each["content"] for each in details["sourceEntries"]] == ["harmless"]
    assert details["partial"] is True
    assert home.rows("PRAGMA foreign_key_check") == []


def test_it_stays_out_through_rescans_forks_repeats_and_a_rebuilt_archive(home, story):
    ledger, doomed, kept = story
    home.json("forget", doomed, "--yes")
    ledger.fork(home.sessions / "fork.jsonl")
    elsewhere = home.ledger(cwd=home.repository("other"), parentSession=str(ledger.path))
    elsewhere.write(ledger.path.read_bytes().partition(b"\n")[2])
    home.ledger().record(observation("the quokka memory", ["x"]))
    for step in (lambda: home.json("sync", "--rescan", "--include-off"), lambda: home.rebuild()):
        step()
        assert set(home.archived()) == set(kept)
        assert b"zebrafish" not in home.stored_bytes()


def test_it_shows_what_will_go_and_asks_first(home, story):
    _, doomed, kept = story
    declined, unasked = home.run("forget", doomed, input="n\n"), home.run("forget", doomed)
    assert declined.returncode == 1
    assert unasked.returncode == 2
    assert "--yes" in unasked.stderr
    assert ("quokka" in declined.stdout, kept[1] in declined.stdout, doomed in home.archived()) == (True,) * 3
    done = home.run("forget", doomed, input="y\n")
    assert done.returncode == 0
    assert "Pi's own session files" in done.stdout
    assert doomed not in home.archived()


def test_nothing_is_forgotten_unless_one_thing_is_named(home, story):
    for arguments, code in (
        ([], 2),
        (["abc", "--session", "s"], 2),
        (["--session", ""], 1),
        (["--project", "/no"], 1),
    ):
        assert home.run("forget", *arguments, "--yes").returncode == code
    assert len(home.archived()) == 4


def test_a_session_goes_from_its_forks_but_not_from_a_session_that_learnt_the_same(home):
    ledger, other = home.ledger(), home.ledger()
    ledger.observe("only here")
    common = ledger.observe("common")
    other.observe("common")
    own = ledger.fork(home.sessions / "fork.jsonl").observe("the fork's own")
    assert home.json("forget", "--session", ledger.session_id[:13], "--yes")["forgotten"] == 4
    assert sorted(home.archived()) == sorted([common, own])
    home.rebuild()
    assert sorted(home.archived()) == sorted([common, own])


def test_forgetting_a_fork_leaves_its_parent(home):
    ledger = home.ledger()
    inherited = ledger.observe("inherited")
    fork = ledger.fork(home.sessions / "fork.jsonl")
    fork.observe("the fork's own")
    ledger.path.rename(home.sessions / ledger.path.name)
    home.json("forget", "--session", fork.path, "--yes")
    home.rebuild()
    assert home.rows("SELECT memory_id, session_id FROM occurrences") == [(inherited, ledger.session_id)]
    assert len(home.json("recall", inherited)["details"]["sourceEntries"]) == 1


def test_a_project_goes_with_its_disk_space_and_new_sessions_are_archived(home):
    ledger = home.ledger()
    for number in range(100):
        ledger.observe(f"fact {number}", [ledger.say("filler " * 8000)])
    other = home.ledger(cwd=home.repository("other")).observe("fact 1")
    home.start()
    home.json("sync")
    before = len(home.stored_bytes())
    assert "`exclude`" in home.run("forget", "--project", home.project, "--yes").stdout
    assert len(home.stored_bytes()) < before / 4
    again = home.ledger().observe("fact 2")
    home.json("sync", "--rescan")
    assert home.archived() == [other, again]


def test_a_reader_delays_the_scrub_and_the_daemon_finishes_it(home, story):
    home.start()
    home.json("sync")
    with contextlib.closing(sqlite3.connect(home.archive)) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM occurrences").fetchone()
        assert home.json("forget", story[1], "--yes", code=1)["scrubbed"] is False
        assert "Forgotten text" in str(home.json("status")["notices"])
    until(lambda: home.json("status")["notices"] == [])
    assert b"quokka" not in home.stored_bytes()


def test_facts_are_removed_later_if_lean_context_is_failing_now(home, story):
    home.install_lean_ctx()
    home.json("sync")
    home.install_lean_ctx("exit 1")
    assert home.json("forget", story[1], "--yes", code=1)["knowledge"] == "failed"
    home.install_lean_ctx()
    home.rebuild()
    assert "quokka" not in str(home.facts())
    assert len(home.facts()) == 3


@pytest.mark.parametrize(("folder", "code"), [("mistyped", 1), ("", 2), ("src", 2)])
def test_only_the_very_folder_of_a_project_forgets_it(home, story, folder, code):
    (home.project / "src").mkdir()
    home.json("sync")
    assert home.run("forget", "--project", folder, "--yes").returncode == code
    assert len(home.archived()) == 4


def test_a_forgotten_project_stays_out_of_a_rebuild_after_its_folder_is_deleted(home):
    old = home.repository("old")
    home.ledger(cwd=old / "src").observe("fact")
    home.json("forget", "--project", old, "--yes")
    shutil.rmtree(old)
    home.rebuild()
    assert home.archived() == []


def test_what_a_forgotten_session_held_but_never_archived_stays_out_too(home):
    ledger = home.ledger()
    uncited = ledger.say("zebrafish")
    ledger.observe("fact")
    ledger.switch(False), ledger.observe("while off"), ledger.switch(True)
    home.json("forget", "--session", ledger.session_id, "--yes")
    later = ledger.observe("recorded afterwards", [uncited], timestamp="2999-01-01T00:00:00.000Z")
    home.json("sync", "--include-off")
    assert home.archived() == [later]
    assert b"zebrafish" not in home.stored_bytes()


def test_facts_that_cannot_be_reached_are_admitted(home):
    home.install_lean_ctx()
    old = home.repository("old")
    home.ledger(cwd=old).observe("fact")
    home.json("sync")
    shutil.rmtree(old)
    assert "still has facts" in home.json("forget", "--project", old, "--yes", code=1)["errors"][0]
    home.repository("old")
    home.json("sync")
    assert home.facts(old) == {}


def test_a_damaged_tombstone_file_is_refused_and_a_missing_or_resaved_one_is_not(home, story):
    home.json("forget", story[1], "--yes")
    file = home.state / "tombstones.jsonl"
    clean = file.read_bytes()
    file.unlink()
    home.json("sync")
    assert sorted(file.read_bytes().splitlines()) == sorted(clean.splitlines())
    file.write_bytes(b"\xef\xbb\xbf\r\n" + clean.replace(b"\n", b"\r\n"))
    home.rebuild()
    assert story[1] not in home.archived()
    file.write_bytes(clean + b"{torn")
    assert "Line 4 of" in home.run("sync").stderr
    assert home.json("status", code=1)["problems"][0]["code"] == "bad_tombstones"


@pytest.mark.parametrize("arguments", [("forget", "--yes"), ("privacy", "secret")])
def test_a_change_to_a_note_that_git_could_not_commit_is_reported(home, arguments):
    id = home.json("note", "add", "We deploy on Tuesdays")["id"]
    Path(home.json("note", "init")["store"], ".git/rebase-merge").mkdir()
    done = home.run(arguments[0], id, *arguments[1:])
    assert done.returncode == 0
    assert "will be committed with the next write" in done.stderr

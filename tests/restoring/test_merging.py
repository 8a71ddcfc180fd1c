import itertools
import json
import shutil

import pytest

from tests.restoring.comparing import files_in, held, put_file
from tests.support.ledgers import SAMPLES, encode, observation
from tests.support.terminal import on_terminal


def statuses(home):
    return dict(home.rows("SELECT memory_id, status FROM memories"))


@pytest.mark.parametrize("daemon", [False, True], ids=["no daemon", "daemon"])
def test_a_new_machine_gets_everything_and_a_second_restore_adds_nothing(home, other, backed_up, daemon):
    shutil.copytree(SAMPLES / "ledgers", home.sessions)
    ledger = home.ledger()
    entry = ledger.entry("message", message={"role": "user", "content": "BYTES"})
    line = encode(entry).replace(b"BYTES", b"Z\\u00fcrich \\ud83d \xff")
    ledger.write(line)
    memory = ledger.observe("Labels come from the quokka press", [entry["id"]])
    ledger.call("write", path="labels/print.py", content="print('wombat')" * 40)
    note = home.json("note", "add", "Labels are square", "--evidence", "they said so")["id"]
    folder = backed_up(home)
    before = files_in(folder)
    other.install_lean_ctx()
    if daemon:
        other.start()
    reply = other.json("restore", folder)
    assert held(other) == held(home)
    assert reply["added"]["memories"] == len(statuses(home))
    assert reply["added"]["passages"] == len(home.said())
    assert reply["added"]["notes"] == 1
    assert reply["knowledge"] == "synced"
    assert f"om:observation:{memory}" in other.facts()
    assert other.found("quokka press")[0] == memory
    assert other.hits("wombat", "--kind", "passage", "--file", "labels/print.py")
    assert other.json("recall", memory, "--raw")["lines"] == [line[:-1].decode(errors="surrogateescape")]
    assert "they said so" in other.json("recall", note)["text"]
    for asked in (["session", "list", "--scope", "all"], ["session", "show", ledger.session_id]):
        assert other.json(*asked) == home.json(*asked)
    assert "Added nothing" in other.run("restore", folder).stdout
    assert held(other) == held(home)
    assert files_in(folder) == before
    assert other.json("guard", "check", "--only", "integrity")["status"] == "healthy"


def test_a_backup_of_the_archive_as_the_bridge_left_it(home, other):
    home.state.mkdir(parents=True)
    shutil.copy(SAMPLES / "bridge.sqlite", home.archive)
    home.json("backup", folder := home.root / "backup")
    assert other.json("restore", folder)["added"]["memories"]
    assert not any(home.json("restore", folder)["added"].values())
    assert held(other) == held(home)


def test_it_shows_progress_and_says_what_it_added(home, other, backed_up):
    home.ledger().observe("one memory")
    screen = on_terminal(other, "restore", backed_up(home))
    assert "Checking the backup" in screen
    assert "Added 1 memory, 1 line of evidence, 1 session and 1 passage." in screen


def test_backups_and_the_file_itself_in_any_order_end_as_the_longest_copy_says(home, machine, backed_up):
    ledger = home.ledger()
    dropped, undropped = ledger.observe("is dropped"), ledger.observe("is dropped, and back after a move")
    crossing = ledger.leaf
    abandoned = ledger.observe("is left on a branch")
    ledger.drop(undropped)
    short_file, early = ledger.path.read_bytes(), backed_up(home)
    ledger.leaf = crossing
    ledger.drop(dropped)
    later = ledger.observe("comes later")
    late = backed_up(home)
    assert statuses(home) == {
        dropped: "dropped",
        undropped: "active",
        abandoned: "off-branch",
        later: "active",
    }
    whole_file = ledger.path.read_bytes()
    orders = [*itertools.permutations([early, late, short_file]), (early, whole_file), (whole_file, early)]
    for order in orders:
        here = machine()
        for each in order:
            if isinstance(each, bytes):
                put_file(here, each), here.json("sync")
            else:
                here.json("restore", each)
        assert held(here) == held(home), order


def test_a_file_that_catches_up_with_the_backup_decides_again(home, other, backed_up):
    ledger = home.ledger()
    memory = ledger.observe("is dropped, and then back")
    crossing = ledger.leaf
    path = put_file(other, ledger.path.read_bytes())
    ledger.drop(memory)
    other.start()
    other.json("restore", backed_up(home)), other.json("sync", "--rescan")
    assert statuses(other) == {memory: "dropped"}
    ledger.say("start again from here", parent=crossing)
    with path.open("ab") as file:
        file.write(ledger.path.read_bytes()[path.stat().st_size :])
    other.json("sync"), home.json("sync")
    assert statuses(other) == {memory: "active"}
    assert held(other) == held(home)


def test_a_status_is_passed_on_through_a_machine_that_never_had_the_file(home, other, machine, backed_up):
    ledger = home.ledger()
    memory, early = ledger.observe("is dropped"), backed_up(home)
    ledger.drop(memory)
    other.json("restore", backed_up(home))
    third = machine()
    third.json("restore", early)
    assert third.json("restore", backed_up(other))["added"]["statuses"] == 1
    third.json("restore", early)
    assert held(third) == held(home)


def test_missing_evidence_is_filled_in_from_the_side_that_has_it(home, other, backed_up):
    ledger = home.ledger()
    memory = ledger.observe("rests on two", [ledger.say("the quokka source"), ledger.say("another")])
    ledger.reflect("follows from it", [memory])
    put_file(
        other, b"".join(each for each in ledger.path.read_bytes().splitlines(True) if b"quokka" not in each)
    )
    lacking = backed_up(other)
    assert other.json("restore", backed_up(home))["added"]["evidence"] == 1
    home.json("restore", lacking)
    assert {kind: held(other)[kind] for kind in ("occurrences", "evidence", "links")}.items() <= held(
        home
    ).items()
    assert memory in other.found("quokka", "--kind", "memory")


def test_a_session_is_not_doubled_when_its_folder_has_another_root_here(home, other, backed_up):
    folder = home.root / "code/app"
    folder.mkdir(parents=True)
    ledger = home.ledger(folder)
    first = ledger.observe("first")
    put_file(other, ledger.path.read_bytes()), other.json("sync")
    home.repository("code")
    second = ledger.observe("second")
    other.json("restore", backed_up(home))
    assert other.archived() == [first, second]
    assert other.said() == home.said()


def test_a_version_1_session_is_the_same_with_and_without_its_ids(home, other, machine, backed_up):
    ledger = home.ledger()
    ledger.chat("an old prompt", "an old reply")
    rows = [json.loads(each) for each in ledger.path.read_bytes().splitlines()]
    header = {key: each for key, each in rows[0].items() if key != "version"}
    bare = [{key: each for key, each in row.items() if key not in ("id", "parentId")} for row in rows[1:]]
    put_file(other, b"".join(map(encode, [header, *bare])))
    for order in itertools.permutations([backed_up(other), backed_up(home)]):
        here = machine()
        for folder in order:
            here.json("restore", folder)
        assert held(here) == held(home)


def test_two_sessions_that_had_one_path_can_each_be_forgotten(home, other, backed_up):
    first = home.ledger(name="same.jsonl")
    first.say("the quokka session")
    folder = backed_up(home)
    shutil.rmtree(home.state)
    home.ledger(name="same.jsonl").say("the wombat session")
    home.json("sync"), home.json("restore", folder)
    assert sorted(home.said()) == ["the quokka session", "the wombat session"]
    home.json("forget", "--session", first.session_id, "--yes")
    assert home.said() == ["the wombat session"]


def test_the_paths_that_a_backup_names_are_not_followed(home, other, backed_up):
    ledger = home.ledger()
    first = ledger.observe("in the backup")
    other.json("restore", backed_up(home))
    ledger.record(observation("only in the other home's file", [ledger.say("later")]))
    other.start()
    other.json("sync", "--rescan")
    assert other.archived() == [first]


def test_two_machines_stay_in_step_through_a_shared_folder(home, other, tmp_path):
    machines = {home: tmp_path / "shared/desk", other: tmp_path / "shared/laptop"}
    ledgers = {each: each.ledger() for each in machines}
    for each in machines:
        each.start()
    for day in range(2):
        for each, folder in machines.items():
            each.flush(ledgers[each])
            memory = ledgers[each].observe(f"learnt on day {day} at the {folder.name}")
            each.json("note", "add", f"saved on day {day} at the {folder.name}", "--evidence", memory)
            each.json("sync"), each.json("backup", folder)
        home.json("restore", machines[other]), other.json("restore", machines[home])
    here, there = (
        {note["text"]: note["evidence"] for note in each.json("note", "list")["notes"]} for each in machines
    )
    assert held(home) == held(other)
    assert len(home.archived()) == 4
    assert here == there
    assert len(here) == 4

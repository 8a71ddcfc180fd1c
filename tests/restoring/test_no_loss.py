"""A backup never replaces one that holds more, and the latest edit of a note wins in any order."""

import itertools
import os

from tests.restoring.comparing import files_in


def test_a_backup_that_would_lose_sessions_or_notes_is_refused_until_they_are_restored(
    home, other, backed_up
):
    ids = [home.ledger().observe(f"fact {number}") for number in range(3)]
    home.json("note", "add", "an old note", "--global")
    folder = backed_up(home)
    before = files_in(folder)
    ids.append(other.ledger().observe("a new fact"))
    other.json("sync"), other.json("note", "add", "a new note", "--global")
    error = other.json("backup", folder, code=2)["error"]
    assert error["code"] == "backup_would_lose"
    assert "3 memories, 3 messages, 1 note" in error["message"]
    assert files_in(folder) == before
    other.json("restore", folder), other.json("backup", folder)
    home.json("restore", folder)
    assert set(home.archived()) == set(ids)


def test_what_was_forgotten_or_has_expired_does_not_hold_up_a_backup(home, backed_up):
    ledger = home.ledger()
    id = ledger.observe("the quokka")
    home.ledger().chat("the wombat", timestamp="2019-01-01T00:00:00.000Z")
    folder = backed_up(home)
    home.json("forget", id, "--yes"), home.configure('sessions.keep = "1y"\n'), home.json("sync")
    home.json("backup", folder)
    assert [
        word for word in (b"quokka", b"wombat") if word in (folder / "evidence.sqlite").read_bytes()
    ] == []


_times = itertools.count(2_000_000_000)


def edit(home, old, new):
    [page] = home.root.glob(".local/share/omwatch/notes/global/**/*.md")
    page.write_text(page.read_text().replace(old, new))
    os.utime(page, (time := next(_times), time))


def texts(home):
    return [note["text"] for note in home.json("note", "list")["notes"]]


def test_an_edit_that_is_taken_back_stays_so(home, other, backed_up):
    home.json("note", "add", "Deploys are on Monday", "--global")
    other.json("restore", backed_up(home))
    edit(home, "Monday", "Tuesday")
    other.json("restore", backed_up(home))
    edit(home, "Tuesday", "Monday")
    home.json("restore", backed_up(other)), other.json("restore", backed_up(home))
    assert texts(home) == texts(other) == ["Deploys are on Monday"]


def test_of_two_edits_the_later_wins_in_any_order(home, other, machine, backed_up):
    home.json("note", "add", "Deploys are on Monday", "--global")
    other.json("restore", backed_up(home))
    edit(home, "Monday", "Tuesday"), edit(other, "Monday", "Friday")
    for folders in itertools.permutations([backed_up(home), backed_up(other)]):
        third = machine()
        for folder in folders:
            third.json("restore", folder)
        assert texts(third) == ["Deploys are on Friday"]

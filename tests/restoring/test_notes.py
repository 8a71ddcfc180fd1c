import itertools
import os
import subprocess
import time
from pathlib import Path

from tests.restoring.comparing import files_in

KEYS = ("text", "scope", "name", "since", "until", "privacy", "evidence")


def store(home):
    return home.root / ".local/share/omwatch/notes"


def add(home, text, *flags):
    return home.json("note", "add", text, *flags)["id"]


def page_of(home, id):
    return Path(home.json("note", "show", id)["notes"][0]["file"])


def notes(home):
    reply = home.json("note", "list", "--all")
    assert reply["unreadable"] == []
    return {
        each["id"]: {key: each[key] for key in KEYS} | {key: set(each[key]) for key in ("tags", "aliases")}
        for each in reply["notes"]
    }


def edit(page, old, new):
    assert old in page.read_text()
    page.write_text(page.read_text().replace(old, new))


def commits(home):
    return subprocess.check_output(
        ["git", "-C", store(home), "log", "--format=%s"], env=home.env, text=True
    ).splitlines()


def pages(home):
    return {path: data for path, data in files_in(store(home)).items() if ".git" not in path.parts}


def test_both_sides_end_alike_with_the_stricter_of_each_change(home, other, machine, backed_up):
    closed, forgotten, private, loosened = (
        add(home, f"note {each}", "--since", "2026-01") for each in range(4)
    )
    home.json("privacy", loosened, "secret")
    other.json("restore", first := backed_up(home))
    (
        home.json("note", "close", closed, "--until", "2026-03-01"),
        other.json("note", "close", closed, "--until", "2026-02-01"),
    )
    other.json("forget", forgotten, "--yes")
    home.json("privacy", private, "secret"), other.json("privacy", private, "sensitive")
    home.json("privacy", loosened, "project")
    here, there = (
        add(each, f"from {each.root.name}", "--name", "Db", "--alias", each.root.name)
        for each in (home, other)
    )
    folders = [first, backed_up(home), backed_up(other)]
    before = commits(home)
    assert home.json("restore", folders[2])["added"]["notes"] == 1
    assert commits(home) == ["restore: 1 note", *before]
    other.json("restore", folders[1])
    found = notes(home)
    assert found == notes(other)
    assert found.keys() == {closed, private, loosened, here, there}
    assert [found[closed]["until"], found[private]["privacy"], found[loosened]["privacy"]] == [
        "2026-02-01",
        "secret",
        "secret",
    ]
    assert found[here]["aliases"] == {home.root.name, other.root.name}
    for order in (folders, folders[::-1]):
        third = machine()
        for folder in order:
            third.json("restore", folder)
        assert notes(third) == found
    home.json("restore", backed_up(other)), other.json("restore", backed_up(home))
    for each, folder in itertools.product((home, other), (*folders, backed_up(home), backed_up(other))):
        before = pages(each)
        each.json("restore", folder)
        assert pages(each) == before


def test_pointers_follow_their_lines_of_evidence(home, other, backed_up):
    add(other, "was here", "--evidence", "the words here")
    owner = add(home, "has evidence", "--evidence", "the words there")
    pointer = home.json("note", "show", owner)["notes"][0]["pointer"]
    (
        add(home, "borrows it", "--pointer", pointer),
        add(home, "on a new page", "--pointer", pointer, "--name", "New"),
    )
    other.json("restore", backed_up(home))
    assert {each["text"]: each["evidence"] for each in notes(other).values()} == {
        "was here": "the words here",
        **dict.fromkeys(("has evidence", "borrows it", "on a new page"), "the words there"),
    }


def test_what_was_written_by_hand_on_either_side_is_kept_once(home, other, backed_up):
    id = add(home, "a saved note")
    other.json("restore", backed_up(home))
    with page_of(home, id).open("a") as file:
        file.write(
            "- by hand there,\n  and wrapped\n- [ ] a task\n\n## Thoughts\n\nSome prose.\n\n- no note\n"
        )
    (store(home) / "README.md").write_text("About these notes")
    page = page_of(other, id)
    page.write_bytes(own := page.read_bytes().replace(b"\n", b"\r\n") + b"- by hand here\r\n")
    folder = backed_up(home)
    other.json("restore", folder)
    assert commits(other)[:2] == ["restore: 1 note", "Keep edits made by hand"]
    other.json("restore", folder), home.json("restore", backed_up(other))
    assert page.read_bytes().startswith(own) and (store(other) / "README.md").exists()
    for each in (home, other):
        texts = sorted(note["text"] for note in notes(each).values())
        assert texts == ["a saved note", "by hand here", "by hand there, and wrapped"]
        content = page_of(each, id).read_text()
        assert [content.count(words) for words in ("a task", "Some prose.", "no note")] == [1, 1, 1]


def test_a_rewording_travels_and_an_older_backup_does_not_undo_it(home, other, backed_up):
    id = add(home, "We deploy on Fridays", "--core")
    other.json("restore", old := backed_up(home))
    edit(page_of(home, id), "Fridays", "Tuesdays"), edit(page_of(home, id), " tag:core", "")
    replies = [home.json("restore", old), other.json("restore", backed_up(home)), other.json("restore", old)]
    assert [each["notices"] for each in replies] == [[], [], []]
    assert notes(other) == notes(home)
    assert notes(other)[id]["text"] == "We deploy on Tuesdays"
    assert notes(other)[id]["tags"] == set()


def test_a_note_that_was_edited_on_both_sides_has_the_later_words_and_the_stricter_level(
    home, other, backed_up
):
    id = add(home, "We deploy on Fridays")
    other.json("restore", backed_up(home))
    (
        edit(page_of(home, id), "Fridays [", "Mondays [privacy:secret "),
        edit(page_of(other, id), "Fridays", "Tuesdays"),
    )
    os.utime(page_of(other, id), (time.time() + 5,) * 2)
    assert other.json("restore", backed_up(home))["notices"] == []
    assert notes(other)[id]["text"] == "We deploy on Tuesdays"
    assert notes(other)[id]["privacy"] == "secret"


def test_notes_that_were_moved_or_reformatted_are_not_doubled(home, other, backed_up):
    id = add(home, "Use snake_case for *all* names")
    with page_of(home, id).open("a") as file:
        file.write("- written by hand\n")
    other.json("restore", backed_up(home))
    page = page_of(other, id)
    edit(page, " [id:", "\n  \\[id:")
    page.rename(page.with_name("moved.md"))
    home.json("note", "close", id), add(home, "A path is C:\\_temp")
    other.json("restore", backed_up(home))
    assert notes(other) == notes(home)
    assert page.exists() is False


def test_two_subjects_with_one_file_name_stay_apart(home, other, backed_up):
    add(home, "has templates", "--name", "C++"), add(other, "has generics", "--name", "C#")
    folder = backed_up(home)
    for _ in range(2):
        other.json("restore", folder)
    assert sorted((each["name"], each["text"]) for each in notes(other).values()) == [
        ("C#", "has generics"),
        ("C++", "has templates"),
    ]


def test_changes_that_are_not_understood_and_clones_are_carried_as_they_are(home, other, backed_up):
    lines = {
        home: "- [close:aaaaaaaaaaaa until:2026-05-01 why:moved]",
        other: "- [close:bbbbbbbbbbbb until:2026-05-02]",
    }
    for each, line in lines.items():
        page = page_of(each, add(each, "a note")).with_name("closed.md")
        page.write_text(f"## Facts\n\n{line}\n")
        (store(each) / "projects/clones.txt").write_text(f"both shop\n{each.root.name} shop\n")
    folder = backed_up(home)
    for _ in range(2):
        other.json("restore", folder)
    assert page.read_text() == f"## Facts\n\n{lines[other]}\n{lines[home]}\n"
    assert (store(other) / "projects/clones.txt").read_text() == "both shop\nmachine-1 shop\nhome shop\n"


def test_a_note_that_a_damaged_line_withholds_is_withheld_here_too_until_it_is_corrected(
    home, other, backed_up
):
    id = add(home, "the quokka deal")
    other.json("restore", backed_up(home))
    with page_of(home, id).open("a") as file:
        file.write(damaged := f"- [set:{id} privacy:secrett]\n")
    page = page_of(other, id)
    other.json("restore", backed_up(home))
    assert other.json("note", "list")["notes"] == []
    edit(page, damaged, "")
    assert list(notes(other)) == [id]


def test_an_undone_note_comes_back_from_a_backup_that_has_it(home, backed_up):
    id = add(home, "saved by mistake")
    folder = backed_up(home)
    home.json("note", "undo"), home.json("restore", folder)
    assert list(notes(home)) == [id]
    assert home.json("note", "undo", code=2)["error"]["code"] == "cannot_undo"

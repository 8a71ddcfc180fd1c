import json
import shutil
import textwrap
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest

TOKEN = "ghp" + "_" + "Zq8LmN3vTx7RbK2wYc5HdF9sJa4GpE6uVi1o"


def test_a_note_is_one_line_in_its_subjects_file_with_evidence_and_a_commit(home, notes):
    flags = [
        "--global",
        "--type",
        "org",
        "--name",
        "Payments",
        "--alias",
        "billing",
        "--since",
        "2026-08",
        "-t",
        "Team",
    ]
    id = notes.add(
        "Owns the invoice service", *flags, "--trust", "observed", "--evidence", "said at the standup"
    )
    today = datetime.now(UTC).date()
    assert (notes.root / "global/org/payments.md").read_text() == (
        "---\ntype: org\nname: Payments\naliases: [billing]\n---\n\n## Facts\n\n"
        f"- (since 2026-08) Owns the invoice service [id:{id} trust:observed tag:team from:raw:{today}#1]\n"
    )
    assert notes.log()[0] == f"note: {id}"
    assert notes.git("status", "--porcelain") == ""
    assert [notes.found(query) for query in ("invoices", "billing", "standup")] == [[id]] * 3
    assert "said at the standup" in home.json("recall", id[:6])["text"]
    second = notes.add("Has four people", "--global", "--type", "org", "--name", "BILLING", "--alias", "pay")
    assert [note["id"] for note in home.json("note", "show", "pay")["notes"]] == [id, second]
    assert notes.listed("--tag", "team") == [id]
    assert notes.listed("--type", "person") == []
    assert notes.found("invoices", "--type", "org") == [id]


def test_the_same_current_fact_returns_the_same_id(home, notes):
    id = notes.add("We deploy on Tuesdays")
    assert notes.add("we deploy  on tuesdays", "--core") == id
    assert notes.listed("--tag", "core") == [id]
    assert notes.add("We deploy on Tuesdays", "--global") != id
    home.json("note", "close", id)
    assert notes.add("We deploy on Tuesdays") != id


def test_closing_appends_once_and_a_note_is_current_up_to_the_day_before(home, notes):
    id = notes.add("The office is in Leeds", "--since", "2020-03-10")
    before = notes.page().read_text()
    assert home.run("note", "close", id, "--until", "2020-03-09").returncode == 2
    home.json("note", "close", id, "--until", "2021-06-01")
    after = notes.page().read_text()
    assert home.json("note", "close", id, "--until", "2020-05-01")["changed"] is False
    assert after.startswith(before) is True
    assert notes.page().read_text() == after
    assert len(notes.log()) == 3
    days = ("2020-03-09", "2020-03-10", "2021-05-31", "2021-06-01")
    assert [bool(notes.found("Leeds", "--as-of", day)) for day in days] == [False, True, True, False]
    assert notes.found("Leeds") == []
    assert notes.listed() == []
    assert notes.listed("--all") == [id]
    assert home.json("recall", id)["status"] == "closed"


def test_undo_reverts_our_latest_add_or_close_and_nothing_else(home, notes):
    assert home.run("note", "undo").returncode == 2
    first = notes.add("first")
    home.json("note", "close", first)
    assert home.json("note", "undo")["undone"] == "close"
    assert notes.listed() == [first]
    assert home.run("note", "undo").returncode == 2
    with notes.page().open("a") as file:
        file.write("- by hand\n")
    notes.add("second", "--evidence", "words")
    home.json("note", "undo")
    assert notes.found("second") == []
    assert len(notes.found("hand")) == 1
    assert list(notes.root.glob("raw/*")) == []
    notes.add("third")
    notes.git("commit", "--allow-empty", "-m", f"note: {first}")
    assert home.run("note", "undo").returncode == 2
    assert notes.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["x" * 401], "401 characters"),
        (["one\ntwo"], "several lines"),
        (["one\u2028two"], "several lines"),
        (["  "], "empty"),
        (["x", "--since", "2026-02-30"], "not a real date"),
        (["x", "--type", "persn"], "'person'"),
        (["x", "--trust", "rumour"], "Unknown trust"),
        (["x", "--type", "preference", "--trust", "external"], "preference"),
        (["x", "--pointer", "raw:2026-01-01#4"], "leads nowhere"),
        (["x", "--pointer", "0123456789ab"], "leads nowhere"),
        ([f"the key is {TOKEN}"], "secret"),
        (["x", "--evidence", TOKEN], "secret"),
        (["x\x1b[2J"], "read back"),
        (["x", "--tag", "two words"], "tag"),
    ],
)
def test_a_refusal_exits_2_with_its_reason_and_writes_nothing(home, notes, arguments, reason):
    done = home.run("note", "add", *arguments)
    assert done.returncode == 2
    assert reason in done.stderr
    assert TOKEN not in done.stderr
    assert notes.root.exists() is False


def test_a_pointer_can_lead_to_a_stored_line_or_an_archived_memory(home, notes):
    memory = home.ledger().observe("fact")
    home.json("sync")
    line = home.json("note", "show", notes.add("one", "--evidence", "the words"))["notes"][0]["pointer"]
    assert "the words" in home.json("recall", notes.add("two", "--pointer", line))["text"]
    assert memory in home.json("recall", notes.add("three", "--pointer", memory[:5]))["text"]


def test_no_name_leaves_the_store_and_similar_names_get_their_own_files(home, notes):
    names = ["../../../escape", "/etc/passwd", ".git", "C++", "C#", "東京", "..", "-rf"]
    for name in names:
        notes.add("a fact", "--global", f"--name={name}")
    assert (
        len(list((notes.root / "global/topic").glob("*.md")))
        == len(list(home.root.rglob("*.md")))
        == len(names)
    )
    (notes.root / "global/org").symlink_to(home.project)
    assert home.run("note", "add", "x", "--global", "--type", "org").returncode == 2


def test_search_follows_hand_edits_and_a_bad_line_is_reported_and_kept(home, notes):
    home.start()
    id = notes.add("The cache is Redis")
    assert notes.found("Redis") == [id]
    edited = notes.page().read_text().replace("Redis", "Valky") + "- (since soon) unclear\n\n## Ideas\nprose"
    notes.page().write_bytes(b"\xef\xbb\xbf" + edited.replace("\n", "\r\n").encode())
    assert notes.found("Redis") == []
    assert notes.found("Valky") == [id]
    for command in (["note", "list"], ["search", "cache"], ["status"]):
        done = home.run(*command)
        assert "general.md:10:" in done.stdout + done.stderr
    second = notes.add("The queue is NATS")
    assert notes.listed() == [id, second]
    assert notes.page().read_text("utf-8-sig").startswith(edited) is True


def test_two_machines_merge_their_notes_with_a_plain_pull(home, notes):
    first = notes.add("first", "--global")
    other = home.root / "other machine"
    notes.git("clone", notes.root, other)
    theirs = notes.add("theirs", "--global", "--evidence", "their words", "--store", other)
    ours = notes.add("ours", "--global", "--evidence", "our words")
    notes.git("pull", "--no-rebase", "--no-edit", other, "main")
    assert sorted(notes.listed()) == sorted([first, ours, theirs])
    assert "their words" in home.json("recall", theirs)["text"]


def test_the_flag_the_variable_and_the_config_move_the_store_in_that_order(home, notes):
    home.start()
    home.configure('store = "~/configured"')
    ids = [notes.add("fact")]
    home.env["OMWATCH_STORE"] = str(home.root / "variable")
    ids += [notes.add("fact"), notes.add("fact", "--store", "../flag")]
    for id, folder in zip(ids, ("configured", "variable", "flag"), strict=True):
        assert notes.found("fact", "--store", home.root / folder) == [id]
    assert notes.found("fact") == [ids[1]]
    assert notes.root.exists() is False


def test_notes_follow_a_remote_and_not_a_folder_name(home, notes):
    def clone(place, remote):
        (folder := home.root / place / "app").mkdir(parents=True)
        notes.git("init", cwd=folder)
        if remote:
            notes.git("remote", "add", "origin", remote, cwd=folder)
        return folder

    first = clone("a", None)
    early = notes.add("from before the remote", cwd=first)
    notes.git("remote", "add", "origin", "git@example.com:team/app.git", cwd=first)
    late, everywhere = notes.add("from after", cwd=first), notes.add("everywhere", "--global")
    same = clone("b", "https://dev@Example.com/team/app/")
    assert sorted(notes.listed(cwd=same)) == sorted([early, late, everywhere])
    for other in (clone("c", "git@example.com:other/app.git"), clone("d", None)):
        assert notes.listed(cwd=other) == [everywhere]
    assert notes.listed("--scope", "global", cwd=same) == [everywhere]
    assert len(notes.listed("--scope", "all")) == 3
    shutil.rmtree(first)
    assert len(notes.listed("--project", first)) == 3


def test_twelve_writers_at_once_lose_nothing(home, notes):
    with ThreadPoolExecutor(12) as pool:
        ids = list(
            pool.map(lambda number: notes.add(f"fact {number}", "--evidence", f"words {number}"), range(24))
        )
    saved = {note["id"]: (note["text"], note["evidence"]) for note in home.json("note", "list")["notes"]}
    assert saved == {id: (f"fact {number}", f"words {number}") for number, id in enumerate(ids)}
    assert len(notes.log()) == 25
    assert notes.git("status", "--porcelain") == ""


def test_the_users_git_set_up_neither_breaks_it_nor_is_swept_in(home, notes):
    notes.git("init", cwd=home.root)
    home.json("note", "init")
    hostile = "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n"
    hostile += "[user]\nuseConfigOnly = true\n[core]\nhooksPath = ~/hooks\n"
    (home.root / ".gitconfig").write_text(hostile)
    with (notes.root / ".git/config").open("a") as config:
        config.write(hostile)
    (home.root / "hooks").mkdir()
    for hook in ("pre-commit", "prepare-commit-msg", "reference-transaction"):
        (home.root / "hooks" / hook).symlink_to("/bin/false")
    (notes.root / "staged.txt").touch()
    (notes.root / ".gitignore").write_text("*.md\n")
    notes.git("add", "staged.txt")
    home.env["GIT_DIR"] = str(home.root / ".git")
    assert home.json("note", "add", "fact", "--global")["committed"]
    del home.env["GIT_DIR"]
    assert notes.git("show", "--name-only", "--format=").split() == ["global/topic/general.md"]
    assert "A  staged.txt" in notes.git("status", "--porcelain")


def test_forget_hides_a_note_everywhere_and_says_what_git_keeps(home, notes):
    id = notes.add("The quokka is private", "--core", "--since", "2020-01")
    assert "git history" in home.run("forget", id, input="y\n").stdout
    ways_out = (
        ["search", "quokka", "--as-of", "2021-01"],
        ["recall", id],
        ["note", "list", "--all"],
        ["note", "export"],
        ["context"],
    )
    assert [each for each in ways_out if "quokka" in home.run(*each).stdout] == []


def test_search_ranks_notes_and_memories_together_and_backup_has_the_store(home, notes):
    memory = home.ledger().observe("The cache was moved to Redis")
    home.json("sync")
    note = notes.add("Redis eviction policy is allkeys-lru")
    assert notes.found("redis eviction policy")[0] == note
    assert notes.found("redis cache")[0] == memory
    for _ in range(2):
        home.json("backup", home.root / "backup")
    assert notes.listed("--store", home.root / "backup/notes") == [note]
    assert json.loads(home.run("status", "--json").stdout)["project"]["notes"] == 1


def test_a_pointer_does_not_open_a_private_notes_evidence(home, notes):
    owner = notes.add("one", "--evidence", "the quokka words")
    line = home.json("note", "show", owner)["notes"][0]["pointer"]
    borrower = notes.add("two", "--pointer", line)
    assert home.run("note", "add", "x", "--pointer", line, cwd=home.repository("other")).returncode == 2
    home.json("privacy", owner, "secret")
    assert "quokka" not in home.run("recall", borrower).stdout
    assert home.run("note", "add", "x", "--pointer", line).returncode == 2


def test_a_hand_written_note_stays_secret_through_an_edit_and_a_move(home, notes):
    notes.add("first")
    with notes.page().open("a") as file:
        file.write("- buying quokka\n- also [privacy:secret]\n- and [privacy:secret] this\n")
    home.json("privacy", notes.found("quokka")[0], "secret")
    page = notes.page().rename(notes.page().with_name("moved.md"))
    page.write_text(page.read_text().replace("quokka", "quokka corp"))
    listed = home.json("note", "list")
    assert [each["privacy"] for each in listed["notes"]] == ["project", "secret", "secret"]
    assert len(listed["unreadable"]) == 1


def test_a_wrapped_file_keeps_secrets_and_rules_and_raw_gives_every_line(home, notes):
    rule = "Never deploy on a Friday afternoon, unless the incident commander has asked for it in writing"
    secret = notes.add(
        "The quokka acquisition closes in spring, and nobody outside may know", "--privacy", "secret"
    )
    notes.add(rule, "--core")
    head, body = notes.page().read_text().split("## Facts\n\n")
    bullets = [textwrap.fill(line, 80, subsequent_indent="  ") for line in body.splitlines()]
    notes.page().write_text(f"{head}## Facts\n\n" + "\n".join(bullets))
    assert rule in home.json("context")["block"]
    assert home.run("recall", secret, "--raw").stdout == bullets[0] + "\n"
    home.env["PI_CODING_AGENT"] = "true"
    assert notes.found("quokka") == []
    assert len(notes.found("Friday")) == 1


def test_what_is_saved_or_closed_today_is_so_in_a_zone_that_is_still_on_the_day_before(home, notes):
    home.env["TZ"] = "<+14>-14"
    tomorrow = datetime.now(timezone(timedelta(hours=14))).date() + timedelta(days=1)
    saved, closed = notes.add("saved", "--core"), notes.add("closed", "--since", "2020-01")
    planned = notes.add("planned", "--since", tomorrow + timedelta(days=1))
    home.json("note", "close", closed)
    home.env["TZ"] = "<-11>11"
    assert notes.listed() == [saved]
    assert notes.found("saved") == [saved]
    assert notes.add("saved") == saved
    assert "saved" in home.json("context")["block"]
    assert home.json("note", "close", closed)["changed"] is False
    assert home.json("recall", planned)["status"] == "future"

"""All follows a folder that is moved, and nothing goes to one that takes its place."""

import shutil

import pytest

from tests.support.checkouts import checkout, git, worktree

SHOP = "git@github.com:acme/shop.git"


def plain(home, name):
    (home.root / name).mkdir()
    return home.root / name


def to_another_disk(source, target):
    shutil.copytree(source, target)
    shutil.rmtree(source)


KINDS = {"plain": plain, "git": checkout, "origin": lambda home, name: checkout(home, name, SHOP)}


@pytest.mark.parametrize(
    ("kind", "move"),
    [*((each, shutil.move) for each in KINDS), ("git", to_another_disk), ("origin", to_another_disk)],
)
def test_memories_notes_levels_and_tombstones_follow_a_move(home, learn, mascots, kind, move):
    old, new = KINDS[kind](home, "old"), home.root / "new"
    (old / "src").mkdir()
    learn(old if kind == "plain" else old / "src", "kestrel")
    home.json("note", "add", "The noted mascot is the newt", cwd=old)
    home.json("privacy", learn(old, "stoat"), "secret", cwd=old)
    home.json("forget", learn(old, "quokka"), "--yes", cwd=old)
    move(old, new)
    assert mascots(new) == {"kestrel", "newt", "stoat"}
    again = learn(new, "quokka")
    home.rebuild()
    assert again not in home.archived()
    home.env["PI_SESSION_ID"] = "s"
    assert mascots(new) - {"quokka"} == {"kestrel", "newt"}


def test_notes_follow_a_rename_where_no_session_was_ever_held(home, mascots):
    old = checkout(home, "old")
    home.json("note", "add", "The noted mascot is the newt", cwd=old)
    assert mascots(old.rename(home.root / "new")) == {"newt"}
    assert list(home.root.rglob("projects.jsonl")) == [home.state / "projects.jsonl"]


@pytest.mark.parametrize("kind", ["plain", "git"])
@pytest.mark.parametrize("looked_first", [False, True], ids=["unseen", "seen"])
def test_a_stranger_at_the_old_path_shares_nothing_with_the_folder_that_left(
    home, learn, mascots, kind, looked_first
):
    path = KINDS[kind](home, "client")
    learn(path, "adder")
    home.json("note", "add", "The noted mascot is the asp", cwd=path)
    moved = path.rename(plain(home, "done") / "acme" if looked_first else home.root / "client-old")
    if looked_first:
        home.json("sync", "--project", moved)  # a search would record nothing
        assert mascots(moved) == {"adder", "asp"}
    learn(KINDS[kind](home, "client"), "robin")
    home.json("note", "add", "The noted mascot is the rook", cwd=path)
    for _ in range(2):
        assert [mascots(moved), mascots(path)] == [{"adder", "asp"}, {"robin", "rook"}]
        home.rebuild()


def test_a_reused_path_keeps_each_session_with_its_own_repository(home, learn, mascots):
    acme, rival = checkout(home, "acme"), checkout(home, "rival")
    for main, word in ((acme, "adder"), (rival, "robin")):
        learn(worktree(home, main, "fix"), word)
        git(home, main, "worktree", "remove", home.root / "fix")
    assert [mascots(acme), mascots(rival)] == [{"adder"}, {"robin"}]


def test_a_fresh_clone_at_the_same_path_carries_on_only_if_it_has_the_same_origin(home, learn, mascots):
    learn(checkout(home, "web", SHOP), "wren")
    found = []
    for origin in ("https://github.com/acme/shop", "git@github.com:rival/site.git", SHOP):
        shutil.rmtree(home.root / "web")
        found.append(mascots(checkout(home, "web", origin)))
    assert found == [{"wren"}, set(), {"wren"}]


def test_a_link_carries_tombstones_and_an_unlink_leaves_them_with_both(home, learn):
    front, back = checkout(home, "front"), checkout(home, "back")
    home.json("forget", learn(front, "quokka"), "--yes", cwd=front)
    assert [learn(back, "quokka")] == home.archived()
    home.json("project", "link", back, cwd=front)
    assert home.archived() == []
    home.json("project", "unlink", back, cwd=front)
    home.rebuild()
    assert home.archived() == []


def test_forgetting_a_project_covers_what_it_learnt_under_its_earlier_name(home, learn):
    old = checkout(home, "old")
    learn(old, "quokka")
    home.json("forget", "--project", old.rename(home.root / "new"), "--yes")
    assert b"quokka" not in home.stored_bytes()


def test_an_exclusion_follows_to_worktrees_clones_and_a_new_name(home, learn):
    acme, other = checkout(home, "clients/acme", SHOP), checkout(home, "other")
    home.configure('exclude = ["~/clients"]\n')
    learn(worktree(home, acme, "side"), "quokka")
    learn(acme, "quokka"), learn(checkout(home, "clone", "https://github.com/acme/shop"), "quokka")
    learn(acme.rename(home.root / "renamed"), "quokka")
    kept = learn(other, "owl")
    home.rebuild()
    assert home.archived() == [kept]
    assert b"quokka" not in home.stored_bytes()


def test_an_excluded_subfolder_is_excluded_in_every_folder_of_its_repository(home, learn):
    old = checkout(home, "old")
    (old / "private").mkdir()
    home.configure('exclude = ["~/old/private"]\n')
    home.json("sync")
    new = old.rename(home.root / "new")
    learn(new / "private", "quokka")
    assert [learn(new, "owl")] == home.archived()


def test_excluding_a_worktree_leaves_its_repository_in(home, learn):
    main = checkout(home, "main")
    home.configure('exclude = ["~/scratch"]\n')
    learn(worktree(home, main, "scratch/try"), "quokka")
    assert [learn(main, "owl")] == home.archived()


@pytest.mark.parametrize("with_record", [True, False], ids=["recorded", "from release 0.1"])
def test_sessions_stay_excluded_when_the_home_folder_moves(home, with_record):
    excluded = home.ledger(plain(home, "acme"))
    excluded.observe("The mascot is the quokka")
    home.configure('exclude = ["~/acme"]\n')
    home.json("sync")
    if not with_record:
        (home.state / "projects.jsonl").unlink()
    old, new = home.root, home.root.with_name("moved")
    to_another_disk(old, new)
    home.env = {name: value.replace(str(old), str(new)) for name, value in home.env.items()}
    assert home.json("sync", "--rescan", cwd=new)["archived"] == 0
    new.rename(old)
    assert b"quokka" not in home.stored_bytes()


def test_lean_context_has_the_facts_of_the_whole_repository_in_each_folder(home, learn):
    home.install_lean_ctx()
    old = checkout(home, "old")
    side, first = worktree(home, old, "side"), learn(old, "owl")
    keys = {f"om:observation:{each}" for each in (first, learn(side, "seal"))}
    assert home.facts(old).keys() == home.facts(side).keys() == keys
    home.start()
    new = old.rename(home.root / "new")
    unwritten = {"session_file": str(home.sessions / "new.jsonl"), "cwd": str(new), "timeout_ms": 60_000}
    assert home.request("flush", **unwritten)["knowledge"] == "synced"
    assert home.facts(new).keys() == keys
    [left] = home.json("forget", first, "--yes", cwd=new)["out_of_reach"]  # in the store of its old name
    assert "Lean Context still has it in" in left
    assert home.facts(new).keys() == home.facts(side).keys() == keys - {f"om:observation:{first}"}
    home.json("project", "unlink", side, cwd=new)
    assert home.facts(new) == {}
    assert len(home.facts(side)) == 1


def test_a_clone_in_the_place_of_a_deleted_folder_does_not_take_its_past_to_other_clones(
    home, learn, mascots
):
    learn(checkout(home, "review"), "quokka")
    shutil.rmtree(home.root / "review")
    learn(checkout(home, "other", SHOP).rename(home.root / "review"), "robin")
    assert mascots(checkout(home, "shop-2", SHOP)) == {"robin"}


def test_notes_and_corrections_outlast_a_new_address_and_closings_an_unlink(home, learn, mascots):
    folder = checkout(home, "web", SHOP)
    home.json("note", "add", "The mascot is the newt", "--replaces", learn(folder, "owl"), cwd=folder)
    git(home, folder, "remote", "set-url", "origin", "git@github.com:acme/store.git")
    assert mascots(folder) == {"newt"}
    home.json("project", "unlink", folder, cwd=checkout(home, "clone", "git@github.com:acme/store.git"))
    assert "owl" not in mascots(folder)


def test_an_exclusion_through_a_clone_is_told_and_holds_until_an_unlink(home, learn):
    copy, real = checkout(home, "trials/copy", SHOP), checkout(home, "real", SHOP)
    home.configure('exclude = ["~/trials"]\n')
    id = learn(real, "owl")
    assert "exclude` has ~/trials" in home.json("status", cwd=real, code=1)["notices"][0]
    git(home, copy, "remote", "set-url", "origin", "git@github.com:me/fork.git")
    home.json("sync", "--rescan")
    assert home.archived() == []
    home.json("project", "unlink", copy, cwd=real)
    assert home.archived() == [id]

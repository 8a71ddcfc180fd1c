"""Which folders are read together, with real git and jj."""

import shutil

import pytest

from tests.support.checkouts import checkout, git, jj, worktree

SHOP = "git@github.com:acme/shop.git"


def reasons(home, folder):
    return {each["root"]: each["why"] for each in home.json("project", "show", cwd=folder)["projects"]}


def test_a_bare_hub_and_its_worktrees_are_one(home, learn, mascots):
    hub = home.root / "hub"
    git(home, home.root, "clone", "--bare", checkout(home, "source"), hub / ".bare")
    git(home, hub / ".bare", "remote", "remove", "origin")
    (hub / ".git").write_text("gitdir: ./.bare\n")
    main, far = worktree(home, hub, "hub/main"), worktree(home, hub, "far")
    learn(hub, "heron"), learn(main, "marten"), learn(far, "ferret")
    assert [mascots(each) for each in (hub, main, far, hub / ".bare")] == [{"heron", "marten", "ferret"}] * 4
    assert reasons(home, main) == {str(main): "self", str(hub): "git_dir", str(far): "git_dir"}


def test_clones_are_one_however_their_origin_is_spelt_and_namesakes_are_not(home, learn, mascots):
    ssh, web = checkout(home, "a/web", SHOP), checkout(home, "b/other-name", "https://github.com/Acme/shop")
    namesake = checkout(home, "c/web", "git@github.com:rival/shop.git")
    learn(ssh, "stoat"), learn(web, "weasel"), learn(namesake, "newt")
    assert [mascots(each) for each in (ssh, web, namesake)] == [{"stoat", "weasel"}] * 2 + [{"newt"}]
    assert "same origin as ~/a/web: github.com/acme/shop" in home.run("project", "show", cwd=ssh).stdout
    listed = {each["root"]: each for each in home.json("project", "list")["projects"]}
    assert (
        listed[str(ssh)]["repository"]
        == listed[str(web)]["repository"]
        != listed[str(namesake)]["repository"]
    )
    assert [listed[str(ssh)][key] for key in ("exists", "memories", "sessions")] == [True, 1, 1]


def test_clones_of_a_template_part_as_soon_as_one_gets_its_own_origin(home, learn, mascots):
    one, other = checkout(home, "one", SHOP), checkout(home, "other", SHOP)
    learn(one, "otter"), learn(other, "owl")
    git(home, other, "remote", "set-url", "origin", "git@github.com:client/site.git")
    assert [mascots(one), mascots(other)] == [{"otter"}, {"owl"}]


def test_copies_that_share_their_first_commit_stay_apart(home, learn, mascots):
    first = checkout(home, "first")
    learn(first, "finch")
    second = shutil.copytree(first, home.root / "second")
    learn(second, "swift")
    shutil.rmtree(first)
    assert mascots(second) == {"swift"}


def test_a_submodule_reads_its_own_superproject_and_not_the_other_way(home, learn, mascots):
    library, clients = checkout(home, "library"), [checkout(home, "acme"), checkout(home, "rival")]
    for client, word in zip(clients, ("adder", "robin"), strict=True):
        git(home, client, "submodule", "add", library, "vendor/lib")
        learn(client, word)
        home.json("note", "add", f"The noted mascot is the {word}s", cwd=client)
    inner = [each / "vendor/lib" for each in clients]
    learn(inner[0], "lynx")
    assert [mascots(each) for each in inner] == [{"lynx", "adder", "adders"}, {"lynx", "robin", "robins"}]
    assert mascots(clients[0]) == {"adder", "adders"}
    assert reasons(home, inner[1])[str(clients[1])] == "superproject"


def test_a_clone_inside_another_repository_is_no_submodule(home, learn, mascots):
    outer, inner = checkout(home, "outer"), checkout(home, "outer/inner")
    learn(outer, "oryx"), learn(inner, "ibis")
    assert [mascots(outer), mascots(inner)] == [{"oryx"}, {"ibis"}]


def test_dotfiles_in_the_home_folder_join_nothing(home, learn, mascots):
    checkout(home, ".", "git@github.com:me/dotfiles.git")
    taxes, novel = home.root / "taxes", home.root / "novel"
    taxes.mkdir(), novel.mkdir()
    learn(home.root, "hare"), learn(taxes, "toad"), learn(novel, "newt")
    home.json("note", "add", "The core mascot is the tapir", "--core", cwd=taxes)
    assert [mascots(each) for each in (home.root, taxes, novel)] == [{"hare"}, {"toad", "tapir"}, {"newt"}]


@pytest.mark.parametrize("flag", ["--colocate", "--no-colocate"])
def test_the_subfolders_and_workspaces_of_jj_are_one(home, learn, mascots, flag):
    main, other = home.root / "main", home.root / "other"
    jj(home, home.root, "git", "init", flag, main)
    jj(home, main, "workspace", "add", other)
    (main / "src").mkdir()
    learn(main / "src", "shrew"), learn(other, "okapi")
    home.json("note", "add", "The noted mascot is the narwhal", cwd=other)
    assert [mascots(each) for each in (main, main / "src", other)] == [{"shrew", "okapi", "narwhal"}] * 3
    jj(home, main, "git", "remote", "add", "origin", SHOP)
    home.json("sync")
    assert mascots(checkout(home, "clone", SHOP)) == {"shrew", "okapi", "narwhal"}


def test_doctor_suggests_linking_a_worktree_that_went_before_it_was_read(home, mascots):
    main = checkout(home, "web")
    gone = worktree(home, main, "web-fix")
    home.ledger(gone).observe("The mascot is the gecko")
    home.ledger(gone / "src").observe("The other mascot is the skink")
    git(home, main, "worktree", "remove", gone)
    home.json("sync")
    assert mascots(main) == set()
    assert f"omwatch project link {gone}`" in " ".join(home.run("doctor", cwd=main).stdout.split())
    assert home.json("project", "link", gone, cwd=main)["changed"] == [str(gone), str(gone / "src")]
    assert mascots(main) == {"gecko", "skink"}
    assert "project link" not in home.run("doctor", cwd=main).stdout


@pytest.mark.parametrize("daemon", [False, True])
def test_a_link_holds_both_ways_and_through_a_rebuild_until_it_is_undone(home, learn, mascots, daemon):
    front, back = checkout(home, "front"), checkout(home, "back")
    learn(front, "fox"), learn(back, "bat")
    home.json("note", "add", "The noted mascot is the bee", cwd=back)
    home.json("project", "link", "../back", cwd=front)
    home.rebuild()
    if daemon:
        home.start()
    assert mascots(front) == mascots(back) == {"fox", "bat", "bee"}
    home.json("project", "unlink", front, cwd=back)
    assert [mascots(front), mascots(back)] == [{"fox"}, {"bat", "bee"}]


def test_unlinking_a_clone_takes_its_worktrees_along_and_holds_when_a_third_comes(home, learn, mascots):
    ours, theirs = checkout(home, "ours", SHOP), checkout(home, "theirs", SHOP)
    side = worktree(home, theirs, "theirs-side")
    learn(ours, "owl"), learn(theirs, "tern"), learn(side, "seal")
    home.json("project", "unlink", theirs, cwd=ours)
    third = checkout(home, "third", SHOP)
    learn(third, "trout")
    home.json("note", "add", "Our noted mascot is the orca", cwd=ours)
    home.json("note", "add", "Their noted mascot is the tuna", cwd=theirs)
    assert mascots(ours) == mascots(third) == {"owl", "trout", "orca"}
    assert mascots(theirs) == mascots(side) == {"tern", "seal", "tuna"}
    home.json("project", "link", third, cwd=side)
    assert mascots(ours) == mascots(theirs) == {"owl", "trout", "orca", "tern", "seal", "tuna"}


def test_a_worktree_can_be_unlinked_with_its_later_notes(home, learn, mascots):
    main = checkout(home, "main")
    side = worktree(home, main, "side")
    learn(main, "mole"), learn(side, "seal")
    home.json("project", "unlink", ".", cwd=side)
    home.json("note", "add", "The noted mascot is the moth", cwd=main)
    home.json("note", "add", "The noted mascot is the swan", cwd=side)
    assert [mascots(main), mascots(side)] == [{"mole", "moth"}, {"seal", "swan"}]


def test_what_cannot_be_linked_is_refused_with_the_reason(home):
    assert home.json("project", "link", "../nowhere", code=1)["error"]["code"] == "not_found"
    assert home.json("project", "link", ".", code=2)["error"]["code"] == "same_project"
    home.env["PI_SESSION_ID"] = "s"
    for verb in ("link", "unlink"):
        assert home.json("project", verb, home.root, code=2)["error"]["code"] == "needs_user"


@pytest.mark.parametrize("leaving", ["move", "worktree", "rm .git"])
def test_a_template_does_not_join_those_that_have_left_it(home, learn, mascots, leaving):
    clients = []
    for word in ("adder", "robin"):
        folder = checkout(home, f"new-{word}", SHOP)
        learn(worktree(home, folder, f"try-{word}") if leaving == "worktree" else folder, word)
        home.json("note", "add", "Started from the template", cwd=folder)
        if leaving == "rm .git":
            shutil.rmtree(folder / ".git")
        else:
            shutil.rmtree(home.root / f"try-{word}", ignore_errors=True)
            folder = folder.rename(home.root / word) if leaving == "move" else folder
            git(home, folder, "remote", "set-url", "origin", f"git@github.com:{word}/site.git")
        home.json("note", "add", f"The noted mascot is the {word}s", cwd=folder)
        clients.append(folder)
    assert mascots(clients[1]) == {"robin", "robins"}
    assert mascots(clients[0]) - {"adders"} == {"adder"}


def test_a_shared_upstream_shares_no_note(home, mascots):
    one, other = checkout(home, "one"), checkout(home, "other")
    for each in (one, other):
        git(home, each, "remote", "add", "upstream", SHOP)
    home.json("note", "add", "The noted mascot is the owl", cwd=one)
    assert [mascots(one), mascots(other)] == [{"owl"}, set()]


def test_a_correction_from_a_submodule_stays_with_its_superproject(home, mascots):
    library, clients = checkout(home, "library"), [checkout(home, "acme"), checkout(home, "rival")]
    for each in clients:
        git(home, each, "submodule", "add", library, "lib")
    old = home.json("note", "add", "The mascot is the adder", cwd=clients[0])["id"]
    home.json("note", "add", "The mascot is the asp", "--replaces", old, cwd=clients[0] / "lib")
    assert [mascots(clients[0]), mascots(clients[1] / "lib")] == [{"asp"}, set()]

"""Against the real `lean-ctx` and real git."""

import os
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from omwatch.leanctx.leftovers import CopyLocation, find_leftovers
from omwatch.system.config import LeanContextConfig
from tests.support.lean_ctx import agent_calls
from tests.support.ledgers import memory_id

TEXT = 'The "zebra" vault in Zürich opens with the spare key under the stairs'
KEPT = ["Invoices are numbered yearly", "Deploys happen on Tuesdays", "Tax is rounded per line"]


@pytest.fixture
def home(home):
    git(home, "init")
    return home


def git(home, *args):
    subprocess.run(["git", *args], cwd=home.project, env=home.env, check=True, capture_output=True)


def sync(home, *texts, project=None):
    ledger = home.ledger(cwd=project)
    for text in texts:
        ledger.observe(text)
    assert home.json("sync")["knowledge"] == "synced"
    return ledger


def forget(home, text=TEXT):
    home.json("forget", memory_id(text), "--yes")


def leftovers(home, text=TEXT, root=None):
    with mock.patch.dict(os.environ, home.env, clear=True):
        return find_leftovers({memory_id(text): text}, root or home.project, LeanContextConfig())


def places(home, text=TEXT, **options):
    return [each.place for each in leftovers(home, text, **options)]


def files_with(home, word="zebra"):
    """Outside Pi's own folder."""
    files = (path for path in home.root.rglob("*") if path.is_file() and not path.is_symlink())
    return {path for path in files if home.agent not in path.parents and word.encode() in path.read_bytes()}


def follow_advice(home, found):
    for each in found:
        if each.commands:
            env = home.env | {"__LEAN_CTX_NO_DAEMON": "1"}
            subprocess.run(each.advice.split("`")[1], shell=True, cwd=home.root, env=env, check=True)
        else:
            assert "delete the file" in each.advice.lower()
            each.path.unlink()


def strand(home):
    """Forget `TEXT` after the project has gained a remote, and return the store that this leaves behind."""
    sync(home, TEXT, KEPT[0])
    [store] = files_with(home)
    git(home, "remote", "add", "origin", "https://example.invalid/shop.git")
    forget(home)
    return store


def test_a_plain_forget_leaves_nothing(home):
    sync(home, TEXT, *KEPT)
    assert places(home) == [CopyLocation.CURRENT_STORE]
    forget(home)
    assert leftovers(home) == []
    assert files_with(home) == set()


def test_each_store_that_a_change_of_identity_left_behind_is_named_and_the_advice_works(home):
    sync(home, TEXT, KEPT[0])
    (home.project / "package.json").write_text('{\n  "name": "shop"\n}\n')
    sync(home, KEPT[1])
    git(home, "remote", "add", "origin", "https://example.invalid/shop.git")
    sync(home, KEPT[2])
    git(home, "remote", "set-url", "origin", "git@example.invalid:acme/shop.git")
    forget(home)
    found = leftovers(home)
    assert [each.place for each in found] == [CopyLocation.EARLIER_STORE] * 3
    assert {each.path for each in found} == files_with(home)
    facts = home.facts()
    follow_advice(home, found)
    assert leftovers(home) == []
    assert files_with(home) == set()
    assert home.facts() == facts
    assert f"om:observation:{memory_id(KEPT[0])}" in facts


def test_the_advice_counts_the_users_facts_that_only_an_earlier_store_has(home):
    home.knowledge("remember", "carried over", "--category", "mine", "--key", "one")
    git(home, "remote", "add", "origin", "https://example.invalid/shop.git")
    sync(home, TEXT)
    home.knowledge("remember", "left behind", "--category", "mine", "--key", "two")
    git(home, "remote", "set-url", "origin", "https://example.invalid/moved.git")
    forget(home)
    [found] = leftovers(home)
    assert found.other_facts == 1
    assert "1 of your own facts" in found.advice


@pytest.mark.parametrize("folder", ["shop2", "shop/vendored"])
def test_another_project_with_the_same_memory_is_not_named(home, folder):
    other = home.repository(folder)
    sync(home, TEXT, project=other)
    with mock.patch.object(home, "project", other):
        agent_calls(home, {"action": "export"}, {"action": "export", "format": "okf"})
    theirs = files_with(home)
    sync(home, TEXT)
    forget(home)
    assert leftovers(home) == []
    assert files_with(home) == theirs
    assert len(theirs) == 3


def test_a_moved_projects_store_is_named_given_its_earlier_folder(home):
    sync(home, TEXT)
    before, home.project = home.project, home.project.rename(home.root / "moved")
    assert leftovers(home) == []
    assert {each.path for each in leftovers(home, root=before)} == files_with(home) != set()


@pytest.mark.parametrize("variable", ["LEAN_CTX_DATA_DIR", "XDG_DATA_HOME"])
def test_stores_are_found_where_the_environment_puts_them(home, variable):
    home.env[variable] = str(home.root / "elsewhere")
    store = strand(home)
    assert home.root / "elsewhere" in store.parents
    assert [each.path for each in leftovers(home)] == [store]


@pytest.mark.parametrize("folder", [".lean-ctx", ".config/lean-ctx"])
def test_stores_are_found_in_the_older_layouts(home, folder):
    (home.root / folder / "knowledge" / "earlier").mkdir(parents=True)
    store = strand(home)
    assert home.root / folder in store.parents
    assert [each.path for each in leftovers(home)] == [store]


def test_a_store_in_the_default_folder_is_found_after_the_data_folder_has_changed(home):
    sync(home, TEXT, KEPT[0])
    [store] = files_with(home)
    home.env["LEAN_CTX_DATA_DIR"] = str(home.root / "elsewhere")
    home.json("sync", "--rescan")
    forget(home)
    assert [(each.path, each.place) for each in leftovers(home)] == [(store, CopyLocation.STORE)]


@pytest.mark.parametrize(
    "text",
    [TEXT, "zebra is 4821", TEXT + ", which goes on" * 40, f"{TEXT}\nand password=hunter2hunter2"],
    ids=["whole", "short", "cut", "masked"],
)
def test_a_summary_that_quotes_the_memory_is_named_with_a_command_that_removes_it(home, text):
    sync(home, *KEPT).observe(text, relevance="critical")
    home.json("sync")
    home.knowledge("remember", "my own words", "--category", "mine", "--key", "own")
    agent_calls(home, {"action": "cognition_loop"})
    forget(home, text)
    [found] = leftovers(home, text)
    assert found.place == CopyLocation.CURRENT_STORE
    assert {found.path} == files_with(home)
    follow_advice(home, [found])
    assert leftovers(home, text) == []
    assert files_with(home) == set()
    assert home.facts().keys() == {"own", *(f"om:observation:{memory_id(each)}" for each in KEPT)}


def test_memories_with_like_words_are_not_taken_for_it(home):
    sync(home, TEXT.replace("stairs", "mat"), f"A {TEXT[4:]}", "zebra crossings are striped")
    agent_calls(home, {"action": "cognition_loop"})
    assert "observational-memory-observation" in home.facts()
    assert leftovers(home) == []
    assert leftovers(home, "zebra") == []


def test_exports_and_the_cache_of_tool_results_are_named(home):
    sync(home, TEXT, KEPT[0])
    exports = [{"action": "export"}, {"action": "export", "format": "okf"}]
    # The cache is saved with every fifth call.
    agent_calls(home, *exports, *[{"action": "recall", "query": "vault"}] * 8)
    forget(home)
    found = leftovers(home)
    assert [each.place for each in found] == [CopyLocation.EXPORT, CopyLocation.EXPORT, CopyLocation.CACHE]
    follow_advice(home, found)
    assert files_with(home) == set()


def test_an_evicted_fact_is_named_and_no_lookup_finds_it_afterwards(home):
    sync(home, TEXT, KEPT[0]).drop(memory_id(TEXT))
    home.json("sync")
    agent_calls(home, {"action": "cognition_loop"})
    forget(home)
    found = leftovers(home)
    assert [each.place for each in found] == [CopyLocation.EVICTED]
    assert {found[0].path} == files_with(home)
    assert "zebra" in home.knowledge("recall", "vault").stdout
    follow_advice(home, found)
    assert "zebra" not in home.knowledge("recall", "vault").stdout


def test_an_interrupted_save_and_a_damaged_store_are_named(home):
    store = strand(home)
    data = store.read_bytes()
    draft = store.with_name("knowledge.json.tmp.1.2")
    draft.write_bytes(data[: data.index(b"spare key")])
    store.write_bytes(data[:-20])
    assert [(each.path, each.place) for each in leftovers(home)] == [
        (store, CopyLocation.STORE),
        (draft, CopyLocation.STORE_COPY),
    ]


@pytest.mark.parametrize("fault", ["echo garbage; exit 0", "echo '[]'; exit 0", "missing", "no folder"])
def test_deleting_a_store_is_not_advised_unless_lean_ctx_shows_that_it_uses_another(home, fault):
    strand(home)
    if fault == "missing":
        (home.bin / "lean-ctx").unlink()
    elif fault == "no folder":
        shutil.rmtree(home.project)
    else:
        home.install_lean_ctx(fault)
    [found] = leftovers(home)
    assert found.place == CopyLocation.STORE
    assert "delete" not in found.advice.lower()


def test_a_store_that_cannot_be_read_is_named_as_such(home):
    store = strand(home)
    store.unlink()
    store.symlink_to(Path(store.name))  # a loop, since permissions do not stop root
    assert [(each.path, each.place) for each in leftovers(home)] == [(store, CopyLocation.UNREADABLE)]


def test_looking_changes_no_store(home):
    strand(home)

    def stores():
        return {path: path.read_bytes() for path in home.root.glob(".local/share/lean-ctx/knowledge/*/*")}

    before = stores()
    assert places(home) == [CopyLocation.EARLIER_STORE]
    assert stores() == before


@pytest.mark.parametrize("first_remote", [False, True], ids=["remote add", "set-url"])
@pytest.mark.parametrize("command", [("forget", "--yes"), ("privacy", "secret")], ids=["forget", "privacy"])
def test_a_new_remote_gets_every_fact_and_the_store_left_behind_is_named(home, first_remote, command):
    if first_remote:
        git(home, "remote", "add", "origin", "https://example.invalid/old.git")
    sync(home, TEXT, KEPT[0])
    [earlier] = files_with(home)
    git(home, "remote", "set-url" if first_remote else "add", "origin", "https://example.invalid/shop.git")
    sync(home, KEPT[1])
    assert len(home.facts()) == 3
    done = home.run(command[0], memory_id(TEXT), command[1])
    assert done.returncode == 0
    assert str(earlier) in done.stdout
    assert files_with(home) == {earlier}

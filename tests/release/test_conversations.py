"""The conversations that a release stored open whole, from its store or from its backup, with their files gone."""

import contextlib
import json

import apsw
import pytest

from omwatch.search import scripts
from tests.release import bundle, conversations
from tests.release.conversations import IN_AGENT_SHELL, IN_SHOP, KEPT_OUT, PRIVATE, hit_ids
from tests.release.releases import RELEASES
from tests.support.faults import daemon_with
from tests.support.home import Home
from tests.support.waiting import until

KEPT_OUT_WORDS = [word for words in KEPT_OUT.values() for word in words]


@pytest.fixture(
    params=[release for release in RELEASES if release.has("conversations")],
    ids=lambda release: release.version,
)
def release(request):
    return request.param


@pytest.fixture(params=["store", "store and daemon", "backup"])
def recorded(request, home, release):
    release.install_manifest(home, parts=["claude", "codex", "tools"])
    if request.param == "backup":
        home.json("restore", bundle.unpack_backup(release.folder / "conversations-backup.tar.xz", home))
    else:
        bundle.unpack_store(release.folder / "conversations.tar.xz", home)
    if request.param == "store and daemon":
        home.start()
    return release.read("conversations")


def words_on_disk(home):
    stored = home.stored_bytes().lower()
    return [word for word in KEPT_OUT_WORDS if word.encode() in stored]


def test_every_session_and_passage_is_there_under_its_id(home, recorded):
    assert {session["agent"] for session in recorded["answers"]["sessions"].values()} == {
        *conversations.TOPICS
    }
    assert conversations.answers(home) == recorded["answers"]
    for query, best in recorded["best_hits"].items():
        assert best in hit_ids(home, query, "--limit", "3"), query


def test_levels_corrections_and_links_still_apply(home, recorded):
    ids = recorded["ids"]
    for level, word in PRIVATE.items():
        assert home.json("recall", ids[level], *IN_SHOP)["privacy"] == level
        assert home.json("recall", ids[level], *IN_SHOP, env=IN_AGENT_SHELL)["withheld"]
        assert hit_ids(home, word, env=IN_AGENT_SHELL) == []
    assert ids["public"] in hit_ids(home, "nightjar")
    assert hit_ids(home, "pika") == []

    assert home.json("recall", ids["closed"], *IN_SHOP)["until"] == "2025-06-01"
    assert ids["closed"] not in hit_ids(home, "ocelot")
    assert home.json("recall", ids["replaced"], *IN_SHOP)["replaced_by"] == ids["correction"]
    assert hit_ids(home, "payment provider")[0] == ids["correction"]


def test_nothing_is_doubled_or_brought_back_when_the_files_return(home, release, recorded):
    bundle.unpack_sessions(release.folder / "conversations.tar.xz", home)
    for flags in ((), ("--rescan",)):
        assert home.json("sync", *flags)["passages"] == 0
        assert words_on_disk(home) == []
    # An edit is read again as a diff, under its old id.
    as_diff = (
        json.dumps(recorded["answers"])
        .replace("\\norder['", "\\n-order['")
        .replace("\\norder.", "\\n+order.")
    )
    assert conversations.answers(home) == json.loads(as_diff)


def test_a_new_forget_leaves_the_text_in_no_file(home, recorded):
    assert b"chinchilla" in home.stored_bytes()
    home.json("forget", "--matching", "chinchilla", *IN_SHOP, "--yes")
    assert b"chinchilla" not in home.stored_bytes()
    assert hit_ids(home, "dormouse report")


# Before each step of the migration, the daemon does whatever the file ~/fault says.
FAULTY_MIGRATION = """
import apsw, itertools, os, pathlib, time
from omwatch.daemon import maintenance, transaction
transaction._LONG_SECONDS = 0  # so that each step is committed by itself
fault, steps, run_step = pathlib.Path.home() / "fault", itertools.count(), maintenance.run_step
def faulty_step(db):
    wanted = fault.read_text()
    if wanted == "pause":
        return time.sleep(0.01) is None
    did_work = run_step(db)
    if wanted == "full" and did_work:
        raise apsw.FullError
    if wanted == "kill" and next(steps) == 1:
        os.kill(os.getpid(), 9)
    return did_work
maintenance.run_step = faulty_step"""


def test_the_migration_survives_a_full_disk_and_a_kill_at_every_step_and_search_works_meanwhile(
    home, release
):
    release.install_manifest(home, parts=["claude", "codex", "tools"])
    bundle.unpack_store(release.folder / "conversations.tar.xz", home)
    # As if the release had run with these libraries. Another stemmer or Unicode version rebuilds the whole index.
    with contextlib.closing(apsw.Connection(str(home.archive))) as db:
        db.execute(
            "UPDATE flags SET value = ? WHERE name = 'passage_index_version'", (f"1, {scripts.EDITION}",)
        )
    recorded, fault = release.read("conversations"), home.root / "fault"

    def start():
        return Home.spawn(home, daemon_with(FAULTY_MIGRATION))

    def assert_search_works():
        for query, best in recorded["best_hits"].items():
            assert best in hit_ids(home, query, "--limit", "3"), query

    def is_pending():
        return home.rows("SELECT 1 FROM flags WHERE name LIKE 'migration:%' OR name = 'index_partial'")

    fault.write_text("pause")
    start()
    until(home.endpoint)
    assert_search_works()
    fault.write_text("full")
    until(lambda: "disk_full" in home.run("status", "--json").stdout)
    assert_search_works()
    assert is_pending()
    home.stop()

    fault.write_text("kill")
    kills = 0
    while is_pending():
        daemon = start()
        until(lambda daemon=daemon: daemon.poll() == -9 or not is_pending())
        kills += 1
    assert kills > 5
    assert_search_works()
    assert conversations.answers(home) == recorded["answers"]

"""A store that a release wrote opens whole, and keeps out what it kept out."""

import contextlib
import hashlib
import json
import sqlite3
import subprocess

import pytest

from omwatch.paths import read_if_present
from tests.release import bundle, history
from tests.release.history import BLOG, KEPT_OUT, PRIVATE, SHOP, TO_FORGET, TOKEN
from tests.release.releases import RELEASES
from tests.support.waiting import until

BRIDGE_TABLES = ("projects", "occurrences", "evidence_entries", "occurrence_evidence")
IN_PI = {"PI_CODING_AGENT": "true"}
IN_SHOP = ("--project", SHOP)

with_and_without_a_daemon = pytest.mark.parametrize("daemon", [False, True], ids=["no daemon", "daemon"])


@pytest.fixture
def recorded(home, release):
    """Puts the store in the home, without its ledgers."""
    bundle.unpack_store(release.folder / "store.tar.xz", home)
    release.install_manifest(home)
    return release.read("store")


def bring_back_the_ledgers(home, release):
    bundle.unpack_sessions(release.folder / "store.tar.xz", home)


def bridge_rows(home):
    with contextlib.closing(sqlite3.connect(home.archive)) as db:
        db.row_factory = sqlite3.Row
        return {
            (table, *(f"{key}={row[key]!r}" for key in dict(row) if key != "last_seen_at"))
            for table in BRIDGE_TABLES
            for row in db.execute(f"SELECT * FROM {table}")
        }


def on_disk(home, words):
    """Which of omwatch's files hold which of the words."""
    files = [each for each in home.root.rglob("*") if each.is_file() and home.sessions not in each.parents]
    contents = {str(file.relative_to(home.root)): read_if_present(file).lower() for file in files}
    return [(name, word) for name, data in contents.items() for word in words if word.encode() in data]


def hits(home, *query, **options):
    return json.loads(home.run("search", *query, *IN_SHOP, "--json", **options).stdout)["hits"]


def hit_ids(home, *query, **options):
    return [each["id"] for each in hits(home, *query, **options)]


def git_log(home):
    command = ["git", "-C", home.notes, "log", "--format=%H"]
    return subprocess.check_output(command, env=home.env, text=True).split()


@with_and_without_a_daemon
def test_every_memory_has_its_status_and_its_exact_evidence(home, recorded, daemon):
    rows, ids = bridge_rows(home), recorded["ids"]
    if daemon:
        home.start()
        home.json("sync")
    for id, released in recorded["memories"].items():
        project = released["project"]
        if daemon:  # which never serves exact evidence
            reply = home.request("recall", id=id, project=project)
            for key in ("kind", "status", "privacy", "occurrences", "weight"):
                assert reply[key] == released[key], (id, key)
        else:
            assert {"project": project, **history.recalled(home, id, project)} == released, id
    for id in (ids["awkward"], ids["token"]):
        piped = home.run("recall", id, "--raw", *IN_SHOP, text=False).stdout
        assert hashlib.sha256(piped).hexdigest() == recorded["memories"][id]["raw_sha256"]
    text = home.json("recall", ids["token"], *IN_SHOP)["text"]
    assert TOKEN not in text
    assert "Deploy with [redacted] please." in text
    assert bridge_rows(home) == rows


@with_and_without_a_daemon
def test_search_finds_what_it_found(home, recorded, daemon):
    ids = recorded["ids"]
    if daemon:
        home.start()
        home.json("sync")
    for query, best in recorded["best_hits"].items():
        assert best in hit_ids(home, query), query
    assert ids["public"] in hit_ids(home, "commit subjects")
    assert ids["open note"] in hit_ids(home, "billing")
    assert hits(home, "ibex") == []
    assert ids["foreign"] in hit_ids(home, "ibex", "--scope", "all")


@with_and_without_a_daemon
def test_the_notes_are_as_they_were_and_their_history_goes_on(home, recorded, daemon):
    ids, commits = recorded["ids"], git_log(home)
    if daemon:
        home.start()
    assert history.notes(home) == recorded["notes"]
    block = home.json("context", *IN_SHOP)["block"]
    assert [word in block for word in ("Never round before summing", "bilby", "lemur")] == [
        True,
        False,
        False,
    ]
    assert "they said so" in home.json("recall", ids["open note"], *IN_SHOP)["text"]
    assert hits(home, "flamingo") == hits(home, "lemur") == []
    assert hit_ids(home, "flamingo", "--as-of", "2024-03-01") == [ids["closed note"]]
    assert [each["id"] for each in home.json("note", "list", "--project", BLOG)["notes"]] == [
        ids["global note"]
    ]
    assert home.json("note", "undo")["id"] == ids["last note"]
    assert home.json("note", "close", ids["open note"], *IN_SHOP)["committed"]
    assert set(commits) < set(git_log(home))


@with_and_without_a_daemon
def test_the_config_and_the_installed_parts_still_apply(home, release, recorded, daemon):
    if daemon:
        home.start()
        assert len(home.request("search", query="cents", agent=True, project=SHOP)["hits"]) == 1
    verdict = home.json("guard", "test", "touch blocked")
    assert verdict["decision"] == "block"
    assert verdict["ask_seconds"] == 7
    assert json.loads(home.run("status", *IN_SHOP, "--json").stdout)["project"]["all"] is True
    assert home.json("guard", "check", "--only", "integrity")["status"] == "healthy"
    installed = home.json("install", "--no-service")
    assert set(release.read("manifest")["parts"]) <= set(installed["parts"])
    # Pi must not load a mixture of two versions.
    assert {str(each) for each in home.extension.rglob("*") if each.is_file()} <= set(installed["files"])


@with_and_without_a_daemon
def test_what_was_forgotten_or_private_stays_so_when_the_ledgers_return(home, release, recorded, daemon):
    ids, occurrences = recorded["ids"], home.archived()
    kept_out = [word for words in KEPT_OUT.values() for word in words]

    def check():
        assert home.archived() == occurrences
        assert on_disk(home, kept_out) == []
        everything = str(hits(home, "--scope", "all", "--limit", "1000", env=IN_PI)).lower()
        assert "quokka" in everything
        assert [word for words in PRIVATE.values() for word in words if word in everything] == []
        for level, (_, in_evidence) in PRIVATE.items():
            assert hits(home, in_evidence, env=IN_PI) == []
            assert home.json("recall", ids[level], *IN_SHOP, env=IN_PI)["withheld"]
        if daemon:
            for word in PRIVATE["secret"]:
                found = home.request("search", query=word, agent=True, can_confirm=True, project=SHOP)
                assert found["hits"] == []
                assert found.get("confirm", []) == []

    if daemon:
        home.start()
    check()
    bring_back_the_ledgers(home, release)
    home.json("sync")
    check()
    assert home.json("sync", "--rescan")["ledgers"] > 10
    check()
    assert ids["secret"] in hit_ids(home, "wombat")


def test_the_files_beside_the_archive_protect_one_that_is_built_anew(home, release, recorded):
    bring_back_the_ledgers(home, release)
    for file in home.state.glob("evidence.sqlite*"):
        file.unlink()
    home.json("sync")
    assert set(home.archived()) == set(recorded["memories"])
    assert on_disk(home, [word for words in KEPT_OUT.values() for word in words]) == []
    assert home.json("recall", recorded["ids"]["secret"], *IN_SHOP, env=IN_PI)["withheld"]


@pytest.mark.parametrize(
    ("daemon", "ledgers"), [(False, False), (True, True)], ids=["no daemon or ledgers", "daemon and ledgers"]
)
def test_a_new_forget_leaves_the_text_in_no_file(home, release, recorded, daemon, ledgers):
    ids = recorded["ids"]
    targets = {
        "memory": (ids["plain"], *IN_SHOP),
        "session": ("--session", ids["session"], *IN_SHOP),
        "project": ("--project", BLOG),
    }
    if ledgers:
        bring_back_the_ledgers(home, release)
    if daemon:
        home.start()
    for kind, words in TO_FORGET.items():
        assert {word for _, word in on_disk(home, words)} == set(words)
        home.json("forget", *targets[kind], "--yes")
        assert on_disk(home, words) == []
    if not ledgers:
        bring_back_the_ledgers(home, release)
    home.json("sync", "--rescan")
    assert on_disk(home, [word for words in TO_FORGET.values() for word in words]) == []
    assert ids["low"] in hit_ids(home, "staging banner")


@pytest.mark.parametrize(
    "release",
    [release for release in RELEASES if not release.has("conversations")],
    ids=lambda release: release.version,
)
def test_its_conversations_are_filled_in_and_the_first_status_says_so(home, release, recorded):
    bring_back_the_ledgers(home, release)
    home.start()
    first, second = (home.run("status", *IN_SHOP).stdout for _ in range(2))
    assert ["keeps the conversation" in each for each in (first, second)] == [True, False]
    until(lambda: not home.request("progress")["bytes_behind"])
    assert hits(home, "which colour", "--kind", "passage")
    assert [
        word for words in KEPT_OUT.values() for word in words if word in " ".join(home.said()).lower()
    ] == []

"""A backup that a release wrote restores whole, and keeps out what it kept out."""

import pytest

from tests.release import bundle, history
from tests.release.history import KEPT_OUT, PRIVATE
from tests.release.test_store import IN_PI, IN_SHOP, bring_back_the_ledgers, hit_ids, hits, on_disk


@pytest.fixture
def folder(home, release):
    return bundle.unpack_backup(release.folder / "backup.tar.xz", home)


def contents(folder):
    return {each: each.is_file() and each.read_bytes() for each in folder.rglob("*")}


def test_a_new_machine_answers_as_the_release_did(home, release, folder):
    recorded, before = release.read("store"), contents(folder)
    home.configure(history.CONFIG)
    home.start()
    assert home.json("restore", folder)["added"]["memories"] == len(recorded["memories"])
    for id, released in recorded["memories"].items():
        assert {"project": released["project"], **history.recalled(home, id, released["project"])} == released
    assert history.notes(home) == recorded["notes"]
    for query, best in recorded["best_hits"].items():
        assert best in hit_ids(home, query), query
    for level, (_, in_evidence) in PRIVATE.items():
        assert hits(home, in_evidence, env=IN_PI) == []
        assert home.json("recall", recorded["ids"][level], *IN_SHOP, env=IN_PI)["withheld"]
    occurrences = home.archived()
    bring_back_the_ledgers(home, release)
    home.json("sync")
    assert not any(home.json("restore", folder)["added"].values())
    assert home.archived() == occurrences
    assert contents(folder) == before
    assert on_disk(home, [word for words in KEPT_OUT.values() for word in words]) == []


def test_words_that_were_forgotten_here_stay_out_of_its_evidence(home, release, folder):
    ids = release.read("store")["ids"]
    bring_back_the_ledgers(home, release)
    main = home.sessions / "written/main.jsonl"
    main.write_bytes(
        b"".join(main.read_bytes().splitlines(keepends=True)[:2])
    )  # before the memory that cites it
    home.json("sync")
    home.json("forget", "--matching", "dunnart team", *IN_SHOP, "--yes")
    home.json("restore", folder)
    assert ids["plain"] not in home.archived()
    assert ids["low"] in home.archived()
    assert b"dunnart" not in home.stored_bytes()


@pytest.mark.parametrize("harm", ["cut short", "a word changed", "no tombstones"])
def test_damage_is_found_even_without_checksums(home, folder, harm):
    archive = folder / "evidence.sqlite"
    data = archive.read_bytes()
    if harm == "no tombstones":
        (folder / "tombstones.jsonl").unlink()
    else:
        archive.write_bytes(
            data[: len(data) // 2] if harm == "cut short" else data.replace(b"dunnart", b"bunnart")
        )
    home.json("sync")
    assert home.json("restore", folder, code=2)["error"]["code"] == "backup_damaged"
    assert home.archived() == []
    assert home.notes.exists() is False
    assert (home.state / "tombstones.jsonl").exists() is False

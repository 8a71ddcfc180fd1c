"""What a large or long-lived archive must not cost."""

import gzip
import subprocess

import pytest

from tests.support.faults import NOTE_SQL_WORK, daemon_with
from tests.support.home import OMWATCH
from tests.support.waiting import until
from tests.trust.bulk import fill, wal_bytes
from tests.trust.health import caught_up, holds

WAL_CAP = 16 << 20

NOTE_OPENED_LEDGERS = """
import os, sys
def note(event, arguments):
    if event == "open" and "/sessions/" in str(arguments[0]):
        with open(os.path.expanduser("~/opened"), "a") as opened:
            print(arguments[0], file=opened)
sys.addaudithook(note)
"""


@pytest.mark.slow
def test_ten_restarts_on_unchanged_files_open_no_ledger_import_nothing_and_grow_nothing(home):
    home.install_lean_ctx('echo "$2" >> "$HOME/calls"')
    plain, torn, packed = home.ledger(), home.ledger(), home.ledger(name="packed.jsonl.gz")
    for ledger in (plain, torn, packed):
        ledger.observe(ledger.path.name)
    torn.write(b'{"type":"mess')
    packed.path.write_bytes(gzip.compress(packed.path.read_bytes()))
    home.ledger().say("no records here")
    (home.sessions / "empty.jsonl").touch()
    (home.sessions / "other.jsonl").write_text("not a ledger\n")
    assert home.json("sync")["archived"] == 3
    size = home.archive.stat().st_size
    (home.root / "calls").write_text("")
    for _ in range(10):
        home.start(command=daemon_with(NOTE_OPENED_LEDGERS))
        assert caught_up(home)["knowledge"]["pending"] == 0
        assert home.stop() == 0
    assert not (home.root / "opened").exists()
    assert "import" not in (home.root / "calls").read_text()
    assert home.archive.stat().st_size + wal_bytes(home) == size
    plain.say("news")
    home.start(command=daemon_with(NOTE_OPENED_LEDGERS))
    caught_up(home)
    assert set((home.root / "opened").read_text().split()) == {str(plain.path)}


def test_start_up_does_no_more_work_on_a_large_archive(home):
    ledger, work = home.ledger(name="one.jsonl"), []
    for count in (1, 5000):
        fill(ledger, count)
        home.json("sync")
        home.start(command=daemon_with(NOTE_SQL_WORK))
        work.append((home.root / "work").stat().st_size)
        home.stop()
    assert 0 < work[1] <= work[0] + 5


@pytest.mark.slow
@pytest.mark.parametrize(("count", "size"), [(1200, 100_000), (1, 40_000_000)], ids=["long", "ends large"])
def test_the_wal_is_back_under_its_cap_after_a_backfill(home, count, size):
    memories = fill(home.ledger(), count, size)
    home.start()
    holds(home, memories)
    caught_up(home)
    until(lambda: wal_bytes(home) <= WAL_CAP)


@pytest.mark.slow
def test_twenty_clients_of_a_corrupt_archive_get_one_message_and_the_file_is_kept(home):
    home.state.mkdir(parents=True)
    home.archive.write_bytes(damaged := b"not a database\n" * 500)
    options = {"env": home.env, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    clients = [subprocess.Popen([OMWATCH, "run"], **options) for _ in range(20)]
    said = [client.communicate()[0] for client in clients]
    assert all(client.returncode for client in clients)
    assert {text.count("corrupt") + text.count("already running") for text in said} == {1}, said
    assert home.archive.read_bytes() == damaged
    assert home.processes() == []
    assert "archive_corrupt" in [each["code"] for each in home.json("status", code=1)["problems"]]

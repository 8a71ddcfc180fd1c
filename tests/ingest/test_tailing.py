import os
import shutil
import tracemalloc

import pytest

from omwatch.repositories.project import Project
from omwatch.sources.jsonl.file import LedgerFile
from omwatch.store.ledgers import ReadState
from tests.support.ledgers import Ledger, encode, observation


@pytest.fixture
def bytes_read(monkeypatch):
    sizes, read = [], LedgerFile.read

    def counting(self, offset, length):
        data = read(self, offset, length)
        sizes.append(len(data))
        return data

    monkeypatch.setattr(LedgerFile, "read", counting)
    return sizes


def long_ledger(archive, records):
    ledger = archive.ledger()
    for number in range(records):
        ledger.observe(f"fact {ledger.session_id} {number}", [ledger.say("x" * 2000)])
    return ledger


def test_each_record_is_archived_once_however_often_the_ledger_is_read(archive):
    ledger = archive.ledger()
    first = ledger.observe("first")
    assert archive.read(ledger).archived == 1
    second = ledger.observe("second")
    assert [archive.read(ledger, rescan=again).archived for again in (False, False, True)] == [1, 0, 0]
    assert archive.ids() == [first, second]


def test_a_ledger_that_arrives_byte_by_byte_gives_the_same_archive(archive):
    ledger = archive.ledger()
    ids = [ledger.observe("café ☕"), ledger.observe("b")]
    whole = ledger.path.read_bytes()
    ledger.path.write_bytes(b"")
    for byte in whole:
        ledger.write(bytes([byte]))
        outcome = archive.read(ledger)
    assert archive.ids() == ids
    assert outcome.ledger.bad_lines == 0
    assert archive.evidence(ids[0]) == [whole.split(b"\n")[1]]


def test_a_whole_last_line_without_lf_is_archived_and_the_offset_stays_before_it(archive):
    ledger = archive.ledger()
    memory = ledger.observe("unterminated")
    whole = ledger.path.read_bytes()
    ledger.path.write_bytes(whole[:-1])
    assert int(archive.read(ledger).ledger.cursor.split()[0]) == whole[:-1].rindex(b"\n") + 1
    assert archive.ids() == [memory]


def test_an_append_costs_the_same_on_a_long_ledger_as_on_a_short_one(archive, bytes_read):
    def cost(records):
        ledger = long_ledger(archive, records)
        archive.read(ledger)
        archive.reopen()
        steps = []
        archive.db.set_progress_handler(lambda: bool(steps.append(1)), 10)
        bytes_read.clear()
        ledger.drop(ledger.observe(f"new after {records}"))
        ledger.say("a step back", parent=f"{int(ledger.leaf, 16) - 1:08x}")
        assert archive.read(ledger).archived == 1
        return sum(bytes_read), len(steps)

    (short_bytes, short_steps), (long_bytes, long_steps) = cost(20), cost(2000)
    assert long_bytes < short_bytes * 1.2
    assert long_steps < short_steps * 1.2


@pytest.mark.slow
def test_a_ledger_is_never_held_whole(archive):
    ledger = long_ledger(archive, 5000)
    tracemalloc.start()
    archive.read(ledger)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(archive.ids()) == 5000
    assert peak < ledger.path.stat().st_size / 4


def test_a_long_line_that_arrives_slowly_is_read_a_bounded_number_of_times(archive, bytes_read):
    ledger = archive.ledger()
    line = encode(ledger.entry("message", message={"role": "user", "content": "}" * 20_000_000}))
    for start in range(0, len(line), 65536):
        ledger.write(line[start : start + 65536])
        archive.read(ledger)
    memory = ledger.observe("cites the long line", [ledger.leaf])
    archive.read(ledger)
    assert archive.evidence(memory) == [line[:-1]]
    assert sum(bytes_read) < 6 * len(line)


@pytest.mark.parametrize("new", ["same length", "a good deal longer than it was", "short"])
def test_a_rewrite_on_the_same_inode_is_read_again_and_the_archive_is_the_union(archive, new):
    ledger = archive.ledger()
    header = ledger.path.read_bytes()
    old = ledger.observe("old content")
    os.utime(ledger.path, (1, 1))
    archive.read(ledger)
    ledger.path.write_bytes(header)
    ledger.leaf = None
    memory = ledger.observe(new)
    archive.read(ledger)
    assert archive.ids() == [old, memory]


def test_an_entry_that_moved_is_not_fetched_from_its_old_offset(archive):
    ledger = archive.ledger()
    one, two = ledger.say("one"), ledger.say("two")
    ledger.say("padding " * 2000)
    archive.read(ledger)
    header, first, second, rest = ledger.path.read_bytes().split(b"\n", 3)
    padded = first.ljust(len(second)), second.ljust(len(first))
    ledger.path.write_bytes(b"\n".join([header, *padded, rest]))
    archive.read(ledger)
    ledger.path.write_bytes(b"\n".join([header, *padded[::-1], rest]))
    memory = ledger.observe("cites both", [one, two])
    archive.read(ledger)
    assert archive.cited(memory) == [one, two]


def test_the_first_copy_wins_when_an_entry_shrinks_under_its_id(archive):
    ledger = archive.ledger()
    memory = ledger.observe("fact", [ledger.say("the long original")])
    archive.read(ledger)
    ledger.path.write_bytes(ledger.path.read_bytes().replace(b"the long original", b"cut"))
    archive.read(ledger, rescan=True)
    assert b"the long original" in archive.evidence(memory)[0]


def test_evidence_outlives_the_ledger(archive):
    ledger = archive.ledger()
    memory = ledger.observe("fact")
    archive.read(ledger)
    line = ledger.path.read_bytes().split(b"\n")[1]
    ledger.path.unlink()
    assert archive.read(ledger).ledger.state is ReadState.GONE
    assert archive.evidence(memory) == [line]


def test_two_files_with_one_header_share_occurrences_and_are_each_read_whole(archive):
    ledger = archive.ledger()
    shared = ledger.observe("shared")
    copy = archive.ledger()
    shutil.copy(ledger.path, copy.path)
    copy.leaf = ledger.leaf
    own = [ledger.observe("only in the first"), copy.observe("only in the copy")]
    archive.read(ledger), archive.read(copy)
    assert archive.ids() == [shared, *own]


def test_one_session_id_in_two_projects_stays_apart(archive):
    for name in ("x-y", "x/y"):
        ledger = archive.ledger(cwd=archive.root / name, session_id="main")
        ledger.observe("same words")
        archive.read(ledger)
    assert archive.rows("SELECT count(DISTINCT project_id) FROM occurrences") == [(2,)]


def test_a_ledger_keeps_its_first_project_even_when_moved(archive):
    (archive.project / "web").mkdir()
    ledger = archive.ledger(cwd=archive.project / "web")
    ledger.observe("before")
    archive.read(ledger)
    (archive.project / "web" / ".git").mkdir()
    ledger.path = ledger.path.rename(archive.root / "moved.jsonl")
    ledger.observe("after")
    archive.read(ledger)
    assert archive.rows("SELECT project_id FROM occurrences") == [(Project(archive.project).id,)] * 2


def test_bad_lines_and_records_are_counted_once_and_their_neighbours_kept(archive):
    ledger = archive.ledger()
    source = ledger.say("hello")
    offset = ledger.path.stat().st_size
    ledger.write(b'{"type":"message","id":"torn\n')
    good = observation("good", [source])
    ledger.record({"id": "nope"}, good)
    for rescan in (False, True):
        read = archive.read(ledger, rescan=rescan).ledger
        assert read.bad_lines == 1
        assert read.bad_records == 1
    assert archive.rows("SELECT min(offset) FROM flaws") == [(offset,)]
    assert archive.rows("SELECT memory_id, record_index FROM occurrences") == [(good["id"], 1)]


def test_repeated_ids_and_parent_cycles_neither_duplicate_nor_hang(archive):
    ledger = archive.ledger()
    ledger.say("first", id="a", parent="b")
    ledger.say("loop", id="b", parent="a")
    ledger.say("self", id="c", parent="c")
    ledger.say("second with the id", id="a")
    memory = ledger.observe("fact", ["a"], id="r", parent="b")
    ledger.observe("under a repeated id", ["a"], id="r")
    archive.read(ledger)
    assert archive.ids() == [memory]
    assert b'"first"' in archive.evidence(memory)[0]


def test_a_ledger_deleted_while_open_goes_on_under_its_session(archive):
    ledger = archive.ledger()
    source = ledger.say("before the deletion")
    ledger.observe("before", [source])
    archive.read(ledger)
    ledger.path.unlink()
    archive.read(ledger)
    memory = ledger.observe("after", [source, ledger.say("after the deletion")])
    archive.read(ledger)
    assert archive.occurrence(memory).session_id == ledger.session_id
    assert len(archive.evidence(memory)) == 2


def test_a_skimmed_ledger_is_read_whole_once_it_gains_a_record(archive):
    archive.reopen(keeps_passages=False)
    ledger = archive.ledger()
    source = ledger.say("early")
    assert archive.read(ledger, may_skim=True).ledger.state is ReadState.SKIMMED
    memory = ledger.observe("late", [source])
    archive.read(ledger, may_skim=True)
    assert archive.cited(memory) == [source]


@pytest.mark.parametrize(
    "content", [b"some\ntext\n", b'{"level":"info"}\n' * 50, b"\0" * 200_000, b"\x1f\x8bjunk" * 9]
)
def test_a_file_that_is_no_ledger_is_ignored_with_a_reason_until_it_becomes_one(archive, content):
    path = archive.root / "other.jsonl"
    path.write_bytes(content)
    ignored = archive.read(path).ledger
    assert ignored.state is ReadState.IGNORED
    assert "session header" in ignored.reason or "damaged gzip" in ignored.reason
    memory = Ledger(path, archive.project).observe("now it is one")
    archive.read(path)
    assert archive.ids() == [memory]


def test_a_long_record_is_archived_as_soon_as_it_is_whole(archive):
    ledger = archive.ledger()
    memory = ledger.observe("long " * 60_000, [ledger.say("source")])
    whole = ledger.path.read_bytes()
    ledger.path.write_bytes(whole[:-1000])
    archive.read(ledger)
    ledger.write(whole[-1000:-1])
    archive.read(ledger)
    assert archive.ids() == [memory]

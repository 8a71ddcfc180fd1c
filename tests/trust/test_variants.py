"""Ledgers as editors, sync tools and Oh-My-Pi leave them give the same archive as clean ones."""

import codecs
import gzip
import json

import pytest

from tests.support.archive import Archive
from tests.support.ledgers import encode
from tests.support.waiting import until
from tests.trust.health import caught_up, holds


def title(text):
    return json.dumps({"type": "title", "title": text}).encode().ljust(255) + b"\n"


def each_line(change):
    return lambda data: b"".join(change(json.loads(line)).encode() + b"\n" for line in data.splitlines())


SAME_BYTES = {
    "BOM": lambda data: codecs.BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n \t\n"),
    "many blank lines first": lambda data: b"\n" * 4050 + data,
    "no last newline": lambda data: data[:-1],
    "title": lambda data: title("Shop") + data,
    "gzip": gzip.compress,
    "gzip in two members": lambda data: gzip.compress(data[:500]) + gzip.compress(data[500:]),
    "UTF-16 LE": lambda data: codecs.BOM_UTF16_LE + data.decode().replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": lambda data: codecs.BOM_UTF16_BE + data.decode().encode("utf-16-be"),
    "all at once": lambda data: gzip.compress(
        codecs.BOM_UTF8 + (title("Shop") + data[:-1]).replace(b"\n", b"\r\n\r\n")
    ),
}
SAME_MEANING = {
    "spaced": each_line(lambda entry: json.dumps(entry, separators=(" , ", " : "))),
    "reordered": each_line(lambda entry: json.dumps(dict(reversed(entry.items())))),
}


def history(ledger):
    kept = ledger.observe("kept", [ledger.say("naïve \u2028\u2029\u0085 \0 \ud83d! 😀")])
    shell = ledger.append("message", message={"role": "bashExecution", "command": "ls", "output": "a\r\n"})
    dropped = ledger.observe("dropped", [shell, ledger.say("be brief", role="system"), "missing"])
    fork = ledger.leaf
    ledger.observe("off-branch")
    ledger.drop(dropped, parent=fork)
    ledger.switch(False)
    ledger.observe("private")
    ledger.switch(True)
    ledger.reflect("lesson", [kept, dropped])
    return ledger


def contents(rows, evidence=bytes):
    lines = rows("SELECT source_entry_id, CAST(entry_json AS BLOB) FROM evidence_entries")
    return {
        "occurrences": rows("SELECT * FROM occurrences"),
        "links": rows("SELECT * FROM occurrence_evidence"),
        "evidence": {id: evidence(line) for id, line in lines},
        "statuses": rows("SELECT memory_id, status FROM memories"),
        "bad lines": rows("SELECT sum(bad_lines) FROM ledgers"),
    }


@pytest.fixture
def other(tmp_path):
    other = Archive(tmp_path.resolve() / "other")
    yield other
    other.db.close()


@pytest.mark.parametrize("name", [*SAME_BYTES, *SAME_MEANING])
def test_a_variant_gives_the_same_archive_read_first_or_second(archive, other, name):
    ledger = history(archive.ledger())
    evidence = bytes if name in SAME_BYTES else json.loads
    assert archive.read(ledger).archived == 4
    clean = contents(archive.rows, evidence)
    ledger.path.write_bytes((SAME_BYTES | SAME_MEANING)[name](ledger.path.read_bytes()))
    for each in (archive, other):
        each.read(ledger, may_skim=True)
        assert contents(each.rows, evidence) == clean


def rename_over(home, path):
    draft = path.with_suffix(".tmp")
    draft.write_bytes(path.read_bytes())
    return draft.replace(path)


def move(home, path):
    return path.replace(home.sessions / "moved.jsonl")


def nest(home, path):
    (folder := path.with_suffix("") / "agents" / "one").mkdir(parents=True)
    return path.replace(folder / path.name)


def link_file(home, path):
    target = path.replace(home.root / "elsewhere")
    (home.sessions / "link.jsonl").symlink_to(target)
    return target


def link_folder(home, path):
    target = path.parent.replace(home.root / "elsewhere")
    (target / "loop").symlink_to(home.sessions)
    path.parent.symlink_to(target)
    return path


@pytest.mark.parametrize("relocate", [rename_over, move, nest, link_file, link_folder])
def test_a_ledger_is_followed_wherever_it_goes_and_never_written(home, archive, relocate):
    ledger = history(home.ledger())
    home.start()
    caught_up(home)
    ledger.path = relocate(home, ledger.path)
    for number, content in enumerate(("just after", "later"), 5):
        ledger.observe(content)
        written = ledger.path.read_bytes(), ledger.path.stat().st_mtime_ns
        until(lambda number=number: len(home.archived()) == number)
    archive.read(ledger)
    assert contents(home.rows) == contents(archive.rows)
    assert (ledger.path.read_bytes(), ledger.path.stat().st_mtime_ns) == written


def test_a_ledger_that_is_compressed_with_news_in_it_is_read_and_nothing_doubles(home):
    ledger = home.ledger()
    first = ledger.observe("first")
    home.start()
    holds(home, [first])
    packed = ledger.path.with_suffix(".jsonl.gz")
    ledger.path = ledger.path.replace(home.root / "unwatched")
    second = ledger.observe("second")
    packed.write_bytes(gzip.compress(ledger.path.read_bytes()))
    holds(home, [first, second])


@pytest.mark.parametrize("padding", [0, 10_000])
def test_a_title_that_is_overwritten_in_place_changes_nothing(archive, other, padding):
    ledger = history(archive.ledger())
    ledger.say("x" * padding)
    ledger.path.write_bytes(title("") + ledger.path.read_bytes())
    archive.read(ledger)
    with ledger.path.open("r+b") as file:
        file.write(title('A "session" of om.observations.recorded'))
    ledger.observe("after")
    assert archive.read(ledger).archived == 1
    ledger.path.write_bytes(ledger.path.read_bytes()[256:])
    other.read(ledger)
    assert contents(archive.rows) == contents(other.rows)


def test_cr_only_is_ignored_with_a_reason_until_it_is_converted(home):
    ledger = home.ledger()
    memory, clean = ledger.observe("fact"), ledger.path.read_bytes()
    ledger.path.write_bytes(clean.replace(b"\n", b"\r"))
    home.start()
    [skipped] = caught_up(home)["ledgers"]["skipped"]
    assert "CR alone" in skipped["reason"]
    assert home.archived() == []
    ledger.path.write_bytes(clean)
    holds(home, [memory])


def test_a_version_1_ledger_that_pi_upgrades_on_the_same_inode_is_read_again(archive):
    ledger = archive.ledger()
    source = ledger.say("old words")
    header, message = map(json.loads, (upgraded := ledger.path.read_bytes()).splitlines())
    del header["version"], message["id"], message["parentId"]
    ledger.path.write_bytes(encode(header) + encode(message))
    assert archive.read(ledger).ledger.bad_lines == 0
    ledger.path.write_bytes(upgraded)
    memory = ledger.observe("fact", [source])
    assert archive.read(ledger).ledger.bad_lines == 0
    assert archive.cited(memory) == [source]


def test_a_new_session_on_a_reused_inode_is_read_whole(archive):
    old, new = archive.ledger(), archive.ledger()
    memories = [old.observe("old"), new.observe("new"), new.observe("and longer")]
    archive.read(old)
    old.path.write_bytes(new.path.read_bytes())
    archive.read(old)
    sessions = (old.session_id, new.session_id, new.session_id)
    assert archive.rows("SELECT memory_id, session_id FROM occurrences ORDER BY occurrence_id") == list(
        zip(memories, sessions, strict=True)
    )


def test_two_processes_appending_to_one_ledger_give_two_branches(archive):
    ledger = archive.ledger()
    leaves, memories = [ledger.say("shared")] * 2, []
    for turn in range(6):
        ledger.leaf = leaves[turn % 2]
        memories.append(ledger.observe(f"fact {turn}"))
        leaves[turn % 2] = ledger.leaf
        archive.read(ledger)
    assert [archive.status(each) for each in memories] == ["off-branch", "active"] * 3
    archive.read(ledger, leaf=leaves[0])
    assert [archive.status(each) for each in memories] == ["active", "off-branch"] * 3


def test_two_projects_whose_session_folders_collide_stay_apart(home):
    projects = [home.repository("x-y"), home.repository("x/y")]
    memories = [home.ledger(cwd=project).observe(str(project)) for project in projects]
    home.json("sync")
    query = "SELECT memory_id, canonical_root FROM occurrences JOIN projects USING (project_id)"
    assert dict(home.rows(query)) == dict(zip(memories, map(str, projects), strict=True))

import json
import re

import pytest


def test_an_export_round_trips_into_another_store_and_is_safe_to_repeat(home, notes):
    memory = home.ledger().observe("fact")
    home.json("sync")
    home.json("note", "close", notes.add("said twice", "--since", "2020-01", "--pointer", memory))
    notes.add("said twice", "--core", "--privacy", "sensitive", "--evidence", "two\nlines ☕")
    notes.add(
        "Owns billing",
        "--global",
        "--type",
        "org",
        "--name",
        "Pay, Ltd",
        "--alias",
        "P",
        "--trust",
        "inferred",
    )
    notes.add("elsewhere", cwd=home.repository("other"))
    exported = home.run("note", "export").stdout
    (home.root / "lines").write_text(exported)
    (home.root / "object").write_text(home.run("note", "export", "--json").stdout)
    for name in ("lines", "object"):
        store = ("--store", home.root / f"{name} store")
        counts = [home.json("note", "import", home.root / name, *store)["imported"] for _ in range(2)]
        assert counts == [4, 0]
        assert home.run("note", "export", *store).stdout == exported


def test_an_export_to_a_link_is_written_where_the_link_leads(home, notes):
    notes.add("The kiosk is in Oslo")
    (link := home.root / "link").symlink_to(target := home.root / "target")
    home.json("note", "export", link)
    assert link.is_symlink()
    assert "The kiosk is in Oslo" in target.read_text()


@pytest.mark.parametrize(("collection", "scope"), [("shop", "shop-"), ("global", "global")])
def test_mnemotecas_export_keeps_core_tags_and_lists_what_it_cannot_take(home, notes, collection, scope):
    lines = [
        {"version": 1, "exported_at": "2026-01-01T00:00:00Z", "collection": collection, "doc_count": 3},
        {
            "content": "database is sqlite",
            "metadata": json.dumps({"tags": ["core", "tech stack"]}),
            "vector": [0.1],
        },
        {"content": "long " * 100, "original_document_id": 2},
        {"content": "plain", "original_document_id": 3},
    ]
    file = home.root / "export.jsonl"
    file.write_text("\r\n".join(map(json.dumps, lines)) + "\r\n{torn", encoding="utf-8-sig")
    done = home.json("note", "import", file, code=1)
    assert done["imported"] == 2
    assert [each["line"] for each in done["skipped"]] == [3, 5]
    core, plain = home.json("note", "list")["notes"]
    assert core["tags"] == ["core", "tech-stack"]
    assert core["scope"].startswith(scope) is True
    home.json("note", "close", core["id"]), home.json("forget", plain["id"], "--yes")
    assert home.json("note", "import", file, code=1)["known"] == 2
    assert notes.listed() == []


ADA = """---
id: pers-ada
type: person
name: Ada
aliases: [ada l]
created: 2020-01-05
---

# Ada

Works on payments.

## Facts
- (since 2020-02) Fixed rounding in #412 #observed ^raw:2020-02-02#2 ^raw:2019-01-01#1
- (2020-01 → 2020-04) On call. #stated ^inbox:abc
- (since 2021-06) On call. #stated ^inbox:gone
- (until 2020-10-15) On leave. #external ^url:https://example.com/leave
- (2020-09-26) Likes agendas. #inferred:0.6 ^obs:2020-09#41

## Links
- owns [[dec-queue]] (since 2020-08)
"""
QUEUE = """---
id: dec-queue
type: decision
name: The queue
status: accepted
decided: 2020-09-29
decided_by: user
---
## Decision
Use NATS,
with one stream.
## Why
It is small.
"""


@pytest.fixture
def intuition(home):
    files = {
        "shared/person/pers-ada.md": ADA,
        "shared/decision/dec-queue.md": QUEUE,
        "shared/PROFILE.md": "# Profile\n\n- Answer briefly.\n",
        "shared/ONEPAGER.md": "# One-pager\n- Ada (pers-ada): On call. [stated]\n",
        "agents/tester/PROCEDURES.md": "# Procedures: tester\n\n## Lessons\n- Seed the clock\n",
        "raw/2020-02-02.jsonl": '{"text": "other"}\n{"text": "said at the standup"}\n',
        "inbox/archive/2020-01.jsonl": '{"id": "abc", "text": "On call.", "evidence": "she has the pager"}\n',
        "inbox/pending.jsonl": "",
    }
    for name, content in files.items():
        (file := home.root / "memory" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
    return home.root / "memory"


def test_an_intuition_store_comes_over_whole_and_a_later_close_follows(home, intuition):
    def taken():
        keys = ("text", "trust", "since", "until", "tags", "evidence")
        return [tuple(map(each.get, keys)) for each in home.json("note", "list", "--all")["notes"]]

    assert home.json("note", "import", intuition)["skipped"] == []
    assert taken() == [
        ("Use NATS, with one stream.", "stated", "2020-09-29", None, [], None),
        ("Why: It is small.", "stated", "2020-09-29", None, [], None),
        ("Fixed rounding in #412", "observed", "2020-02", None, [], "said at the standup"),
        ("On call.", "stated", "2020-01", "2020-04", [], "she has the pager"),
        ("On call.", "stated", "2021-06", None, [], None),
        ("On leave.", "external", None, "2020-10-16", [], "https://example.com/leave"),
        ("Likes agendas.", "inferred", "2020-09-26", None, ["confidence-0.6"], None),
        ("owns The queue", "inferred", "2020-08", None, [], None),
        ("Works on payments.", "inferred", "2020-01-05", None, [], None),
        ("Answer briefly.", "stated", None, None, ["core"], None),
        ("Seed the clock", "observed", None, None, [], None),
    ]
    (intuition / "shared/person/pers-ada.md").write_text(ADA.replace("since 2021-06", "2021-06 → 2022-01"))
    assert home.json("note", "import", intuition)["imported"] == 0
    assert [each[3] for each in taken() if each[0] == "On call."] == ["2020-04", "2022-01"]


def test_an_import_that_leaves_anything_out_says_what_and_exits_1(home, intuition):
    (intuition / "inbox/pending.jsonl").write_text('{"id": "new", "text": "not filed yet"}\n')
    (intuition / "raw/2020-02-02.jsonl").write_text("{}\n" + json.dumps({"text": "long " * 3000}))
    (intuition / "shared/person/pers-ada.md").write_text(ADA + "- (soon) Moves. #stated\n- what is this\n")
    done = home.run("note", "import", intuition)
    assert done.returncode == 1
    assert "Imported 11 notes" in done.stdout
    assert re.findall(r"Could not take \S*/(\S+):", done.stdout) == [
        "pers-ada.md:22",
        "pers-ada.md:23",
        "pers-ada.md:14",
        "pending.jsonl:1",
    ]


def test_an_exported_note_whose_words_differ_here_is_listed(home, notes):
    notes.add("The cache is Redis")
    (home.root / "export").write_text(home.run("note", "export").stdout.replace("Redis", "Valkey"))
    assert [
        each["line"] for each in home.json("note", "import", home.root / "export", code=1)["skipped"]
    ] == [2]


def test_what_is_no_export_is_refused_and_a_scope_cannot_leave_the_store(home, notes):
    for content in ("some words", json.dumps({"text": "x", "scope": "../../out"})):
        (home.root / "file").write_text(content)
        done = home.run("note", "import", home.root / "file")
        assert done.returncode == 2
        assert "holds no notes" in done.stderr


def test_importing_as_global_keeps_notes_visible_and_a_later_import_carries_a_close_over(home, notes):
    id, store = notes.add("fact"), ("--store", home.root / "second")
    for listed in ([id], []):
        home.json("note", "export", home.root / "export")
        home.json("note", "import", home.root / "export", "--global", *store)
        assert notes.listed(*store) == listed
        home.json("note", "close", id)

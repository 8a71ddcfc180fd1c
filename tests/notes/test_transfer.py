import json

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
        assert (counts, home.run("note", "export", *store).stdout) == ([4, 0], exported)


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
    done = home.json("note", "import", file)
    assert (done["imported"], [each["line"] for each in done["skipped"]]) == (2, [3, 5])
    core, plain = home.json("note", "list")["notes"]
    assert (core["tags"], core["scope"].startswith(scope)) == (["core", "tech-stack"], True)
    home.json("note", "close", core["id"]), home.json("forget", plain["id"], "--yes")
    assert (home.json("note", "import", file)["known"], notes.listed()) == (2, [])


def test_an_intuition_store(home, notes):
    old = home.root / "memory"
    (old / "shared/org").mkdir(parents=True)
    (old / "raw").mkdir()
    (old / "raw/2026-08-02.jsonl").write_text('{"text": "other"}\n{"text": "said at the standup"}\n')
    (old / "shared/org/org-payments.md").write_text(
        "---\nid: org-payments\ntype: org\nname: Payments\naliases: [billing]\n---\n\n## Facts\n"
        "- (since 2026-08) Fixed rounding in #412 #observed ^raw:2026-08-02#2\n"
        "- (since 2026-08-03) Lost its evidence #stated ^raw:2026-08-03#1\n"
        "- closes f-1 until 2026-09-01\n"
    )
    done = home.json("note", "import", old)
    assert (done["imported"], [each["line"] for each in done["skipped"]]) == (2, [10, 11])
    note = home.json("note", "show", "billing")["notes"][0]
    expected = {
        "text": "Fixed rounding in #412",
        "trust": "observed",
        "since": "2026-08",
        "evidence": "said at the standup",
    }
    assert expected.items() <= note.items()
    assert home.json("note", "import", old)["imported"] == 0


def test_what_is_no_export_is_refused_and_a_scope_cannot_leave_the_store(home, notes):
    for content in ("some words", json.dumps({"text": "x", "scope": "../../out"})):
        (home.root / "file").write_text(content)
        done = home.run("note", "import", home.root / "file")
        assert (done.returncode, "holds no notes" in done.stderr) == (2, True)


def test_importing_as_global_keeps_notes_visible_and_a_later_import_carries_a_close_over(home, notes):
    id, store = notes.add("fact"), ("--store", home.root / "second")
    for listed in ([id], []):
        home.json("note", "export", home.root / "export")
        home.json("note", "import", home.root / "export", "--global", *store)
        assert notes.listed(*store) == listed
        home.json("note", "close", id)

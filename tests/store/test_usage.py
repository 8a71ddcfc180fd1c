"""`status` says what the archive takes on disk, by kind."""

from __future__ import annotations

import contextlib
import re

from omwatch.store import database, usage
from tests.bench.generate import MB, Prose, fill


def test_each_kind_grows_with_its_own_and_they_add_up_to_the_file(home):
    assert home.json("status", code=1)["archive"]["by_kind"] == {}
    fill(home.ledger(), prose := Prose(), 2 * MB, records=False)
    home.json("sync")
    first = home.json("status", code=1)["archive"]["by_kind"]
    assert sum(first.values()) == home.archive.stat().st_size
    assert first["conversation"] > MB > first["search_index"] > first["evidence"]
    fill(home.ledger(), prose, 2 * MB)
    home.json("sync")
    second = home.json("status", code=1)["archive"]["by_kind"]
    assert second["evidence"] > MB
    assert second["memories"] > first["memories"]
    assert re.search(r"On disk +conversation \d MB, evidence \d MB", home.run("status", "--verbose").stdout)


def test_a_large_archive_is_measured_only_when_it_has_changed_and_there_is_time(tmp_path, monkeypatch):
    monkeypatch.setattr(usage, "_QUICK", 0)
    file = tmp_path / "usage.json"
    with contextlib.closing(database.in_memory()) as db:

        def grow(size):
            db.execute(
                "CREATE TABLE IF NOT EXISTS passages (text); INSERT INTO passages VALUES (zeroblob(?))",
                (size,),
            )

        grow(10 * MB)
        file.write_text('{"conversation": "much"}')
        assert usage.by_kind(db, file, quickly=True) is None
        measured = usage.by_kind(db, file, quickly=False)
        grow(MB // 10)
        assert usage.by_kind(db, file, quickly=True) == measured and measured["conversation"] > 10 * MB
        grow(MB)
        assert usage.by_kind(db, file, quickly=True) is None

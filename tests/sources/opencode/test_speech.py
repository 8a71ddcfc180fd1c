from pathlib import Path

import apsw
import pytest

from omwatch.sources.opencode.source import SOURCE
from tests.sources.opencode.cases import SILENT, SPOKEN, prompt, reply, session, write


@pytest.fixture
def said(archive):
    def said(*rows):
        write(path := archive.root / "opencode.db", [session(), *rows])
        assert archive.read(path / "s1").ledger.unknown_rows == 0
        return archive.said()

    archive.reopen(other_agents=("opencode",))
    return said


@pytest.mark.parametrize(("rows", "expected"), SPOKEN)
def test_what_rows_say(said, rows, expected):
    assert said(*rows) == expected


@pytest.mark.parametrize("rows", SILENT)
def test_what_is_injected_or_bookkeeping_is_not_kept(said, rows):
    assert said(*rows) == []


def test_text_that_is_not_utf8_hides_no_session(archive, said):
    half = "Fees \ud83d"
    damaged = session("s2", title=half, parent_id=half, version=f"2{half}", time_updated=half)
    assert said(damaged, *prompt("Why?", half, "s2"), *prompt("Sound.")) == [("user", "Sound.")]
    found = dict(SOURCE.discover(str(archive.root / "opencode.db")))
    assert [Path(path).name for path in sorted(found)] == ["s1", "s2"]
    archive.read(archive.root / "opencode.db/s2")
    assert any(role == "title" and text.startswith("Fees") for role, text in archive.said())


@pytest.mark.parametrize("id", [None, "", "a/b", "a\0"])
def test_a_session_whose_id_cannot_end_a_path_is_left_out(tmp_path, id):
    write(path := tmp_path / "opencode.db", [session(), session(id)])
    assert list(dict(SOURCE.discover(str(path)))) == [f"{path}/s1"]


@pytest.mark.parametrize("id", [None, "", "\0", "a\0b"])
def test_a_part_with_an_odd_id_can_be_read_again(said, id):
    message, part = reply("Odd.", "m0")
    said(message, part | {"id": id}, *prompt("Why?"))
    assert ("user", "Why?") in said()


@pytest.mark.parametrize("error", [apsw.FullError, apsw.SQLError])
def test_an_error_of_the_archive_is_not_blamed_on_opencodes_database(tmp_path, error):
    write(path := tmp_path / "opencode.db", [session()])
    with pytest.raises(error), SOURCE.open(f"{path}/s1"):
        raise error

import pytest

from tests.sources.gemini.cases import SILENT, SPOKEN, chat, chat_file


@pytest.fixture
def said(archive):
    def said(*rows):
        (path := chat_file(archive.root, archive.project)).write_bytes(chat(*rows))
        assert archive.read(path).ledger.unknown_rows == 0
        return archive.said()

    archive.reopen(other_agents=("gemini",))
    return said


@pytest.mark.parametrize(("row", "expected"), SPOKEN)
def test_what_a_row_says(said, row, expected):
    assert said(row) == expected


@pytest.mark.parametrize("row", SILENT)
def test_what_is_injected_or_unfinished_is_not_kept(said, row):
    assert said(row) == []

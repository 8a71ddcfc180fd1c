import pytest

from omwatch.model.entry import UnknownRow
from tests.sources.pi.cases import SILENT, SPOKEN, reader
from tests.sources.rows import pi_entry


@pytest.mark.parametrize(("row", "said"), SPOKEN)
def test_what_an_entry_says(row, said):
    assert reader.said(row) == said


@pytest.mark.parametrize("row", SILENT)
def test_what_is_never_kept(row):
    assert reader.said(row) == []
    assert UnknownRow() not in reader.found(row)


def test_where_the_models_context_starts():
    rows = pi_entry("compaction", summary="x", firstKeptEntryId="e0"), pi_entry("reset_boundary")
    assert [each.context_starts_at for each in reader.speeches(*rows)] == ["e0", "e1"]

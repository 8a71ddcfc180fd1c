import pytest

from omwatch.model.entry import MemoryRecord, ParseProblem
from omwatch.sources import pi
from omwatch.sources.pi import drops_in, records_in
from tests.support.ledgers import encode, observation

GOOD = observation("good", ["a", "b", "a"])


def entry(custom_type, data, type="custom"):
    return pi.maybe_entry(7, encode({"type": type, "id": "e", "customType": custom_type, "data": data}))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("id", bad) for bad in ("ABCDEF123456", "abc", "a" * 13, "a" * 12 + "\n", 5, None)],
        *[("content", bad) for bad in ("", " \n", None, 3)],
        *[("timestamp", bad) for bad in ("", None)],
        *[("relevance", bad) for bad in ("urgent", "HIGH", None, ["high"])],
        *[("sourceEntryIds", bad) for bad in ([], "a", [1], [""], None)],
    ],
)
def test_a_bad_observation_is_named_and_keeps_its_neighbours_index(field, value):
    bad, good = records_in(entry("om.observations.recorded", {"observations": [GOOD | {field: value}, GOOD]}))
    assert bad == ParseProblem(7, f"observation 0 has no valid {field}", whole_line=False)
    assert good.index == 1
    assert good.content == "good"
    assert good.cites == ("a", "b")


def test_a_reflection_needs_supporting_observations():
    reflections = [
        {"id": "a" * 12, "content": "x", "supportingObservationIds": ids} for ids in ([], ["b" * 12])
    ]
    found = records_in(entry("om.reflections.recorded", {"reflections": [*reflections, None]}))
    assert [type(each) for each in found] == [ParseProblem, MemoryRecord, ParseProblem]


def test_only_custom_entries_hold_records():
    assert records_in(entry("om.observations.recorded", {"observations": [GOOD]}, "custom_message")) == []
    assert records_in(entry("om.folded", {"observations": [GOOD]})) == []


def test_a_drop_keeps_its_valid_ids():
    assert drops_in(entry("om.observations.dropped", {"observationIds": ["a" * 12, 4, "x"]})) == ("a" * 12,)
    assert drops_in(entry("om.observations.dropped", None)) == ()

import hashlib

from tests.support.ledgers import memory_id


def test_cited_ids_are_sorted_into_sources_missing_and_non_sources(archive):
    ledger = archive.ledger()
    sources = [
        ledger.append("branch_summary", summary="tried libvips"),
        ledger.append("custom_message", customType="x", content="note"),
        ledger.say("hello"),
    ][::-1]
    other = ledger.append("model_change")
    memory = ledger.observe("fact", [*sources, other, "nowhere", sources[0]])
    archive.read(ledger)
    found = archive.occurrence(memory)
    assert archive.cited(memory) == sources
    assert found.non_sources == [other]
    assert found.missing_sources == ["nowhere"]


def test_a_reflections_sources_are_its_observations_in_order_each_once(archive):
    ledger = archive.ledger()
    a, b, c = ledger.say("a"), ledger.say("b"), ledger.say("c")
    one, two = ledger.observe("one", [a, b]), ledger.observe("two", [c, b])
    memory = ledger.reflect("both", [two, one, "f" * 12])
    archive.read(ledger)
    assert archive.cited(memory) == [c, b, a]
    assert archive.occurrence(memory).missing_supports == ["f" * 12]


def test_what_is_cited_before_it_is_written_is_filled_in(archive):
    ledger = archive.ledger()
    reflection = ledger.reflect("early reflection", [memory_id("early observation")])
    archive.read(ledger)
    early = ledger.observe("early observation", ["late"])
    archive.read(ledger)
    ledger.say("here at last", id="late")
    archive.read(ledger)
    assert archive.cited(early) == archive.cited(reflection) == ["late"]
    assert (
        archive.occurrence(reflection).missing_sources
        == archive.occurrence(reflection).missing_supports
        == []
    )


def test_evidence_is_the_line_byte_for_byte(archive):
    ledger = archive.ledger()
    line = b'{ "id": "s", "type":"message", "n": 12345678901234567890123, "t":"\\ud83d \xff \\u00e9\xe2\x80\xa8" }'
    ledger.write(line + b"\r\n")
    memory = ledger.observe("cut \ud83d", ["s"])
    archive.read(ledger)
    assert archive.evidence(memory) == [line]
    assert archive.rows("SELECT typeof(entry_json), content_hash FROM evidence_entries") == [
        ("text", hashlib.sha256(line).hexdigest())
    ]
    assert archive.occurrence(memory).content == "cut \ufffd"

from tests.support.ledgers import observation

RENDERER_ARRAYS = [
    *("reflections", "observations", "matches", "sourceEntries"),
    *("unavailableSupportingObservations", "missingSourceEntryIds", "nonSourceEntryIds"),
]


def recall_of(archive, **message):
    ledger = archive.ledger()
    memory = ledger.observe("fact", [ledger.append("message", message=message)])
    archive.read(ledger)
    return archive.recall(memory)


def test_a_forks_evidence_is_shown_once(archive):
    ledger = archive.ledger()
    memory = ledger.observe("fact", [ledger.say("the very words")])
    archive.read(ledger), archive.read(ledger.fork(archive.root / "fork.jsonl"))
    text, details = archive.recall(memory)
    assert text.count("Occurrence:") == 2
    assert text.count("the very words") == 1
    assert [len(match["sourceEntries"]) for match in details["matches"]] == [1, 0]


def test_a_reflection_shows_its_supporting_observations_and_their_status(archive):
    ledger = archive.ledger()
    support = ledger.observe("the support")
    memory = ledger.reflect("the conclusion", [support, "f" * 12])
    ledger.drop(support)
    archive.read(ledger)
    text, details = archive.recall(memory)
    assert f"Observation [{support}] [high]: the support (dropped)" in text
    assert all(isinstance(details[name], list) for name in RENDERER_ARRAYS)
    assert details["observations"][0]["observation"]["status"] == "dropped"
    assert details["status"] == "partial"
    assert details["unavailableSupportingObservations"] == [{"observationId": "f" * 12}]


def test_a_shell_command_is_shown_with_its_output(archive):
    text, _ = recall_of(archive, role="bashExecution", command="make test", output="3 failed\n", exitCode=2)
    assert text.endswith("$ make test\n3 failed\n[exit code 2]")


def test_a_command_kept_out_of_context_is_not_shown(archive):
    found = recall_of(
        archive, role="bashExecution", command="cat hush", output="hush", excludeFromContext=True
    )
    assert "hush" not in str(found)


def test_an_image_is_named_not_dumped(archive):
    found = recall_of(
        archive, role="user", content=[{"type": "image", "mimeType": "image/png", "data": "QUJD" * 99}]
    )
    assert "[image: image/png]" in found[0]
    assert "QUJD" not in str(found)


def test_long_evidence_is_cut_at_the_character_limit_and_says_so(archive):
    text, details = recall_of(archive, role="user", content="word " * 100_000)
    assert 39_000 < len(text) <= 40_000
    assert "truncated" in text[-200:]
    assert len(details["sourceEntries"][0]["content"]) <= 40_000


def test_long_evidence_is_cut_at_the_line_limit_and_says_so(archive):
    text, _ = recall_of(archive, role="user", content="x\n" * 5000)
    assert len(text.splitlines()) == 1500
    assert "truncated" in text.splitlines()[-1]


def test_only_the_newest_twenty_occurrences_are_shown(archive):
    ledger = archive.ledger()
    record = observation("repeated", [ledger.say("source")])
    entries = [ledger.record(record) for _ in range(25)]
    archive.read(ledger)
    text, details = archive.recall(record["id"])
    assert [match["observationEntryId"] for match in details["matches"]] == entries[:4:-1]
    assert "newest 20 of 25" in text

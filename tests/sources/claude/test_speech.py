import pytest

from omwatch.model.entry import UnknownRow
from omwatch.sources import loader
from omwatch.sources.claude import rows as claude_rows
from tests.sources.claude.cases import SILENT, SPOKEN, reader
from tests.sources.rows import TIME, claude_row


@pytest.mark.parametrize(("row", "said"), SPOKEN)
def test_what_a_row_says(row, said):
    assert reader.said(row) == said


@pytest.mark.parametrize("row", SILENT)
def test_what_is_never_kept(row):
    assert reader.said(row) == []
    assert UnknownRow() not in reader.found(row)


def test_a_row_of_a_new_type_is_counted_and_not_read():
    assert reader.found(claude_row("invented", "words")) == [UnknownRow()]


def test_a_compaction_keeps_the_summary_without_its_frame():
    framed = (
        "This session is being continued from a previous conversation.\nAnalysis:\nhm\n\nSummary:\nAll well.\n\n"
        "If you need specific details from before compaction, read x."
    )
    speech = reader.speech(claude_row("user", framed, isCompactSummary=True))
    assert speech.parts[0].text == "All well."
    assert speech.retells is True
    assert speech.context_starts_at == "u1"


def test_a_subagents_exchange_has_the_name_of_its_parents_also_in_a_fork():
    copied = claude_row("user", "Go.", promptId="the fork's", turnPromptId="p1")
    task = claude_row("user", "Count.", promptId="p1", isSidechain=True)
    assert [each.exchange_name for each in reader.speeches(copied, task)] == ["p1", "p1"]


@pytest.mark.parametrize(
    "marks", [{"forkedFrom": {}}, {"turnPromptId": "p"}, {"turnPromptId": "p", "promptId": "q"}]
)
def test_a_fork_is_younger_than_what_it_copied(marks):
    original = claude_rows.header_of(claude_row("user", promptId="p", turnPromptId="p"))
    assert TIME == original.created_at < claude_rows.header_of(claude_row("user", **marks)).created_at


def test_only_a_sessions_own_file_can_be_resumed():
    assert loader.source_of("claude").resume_command("s1", "/p/s1.jsonl") == ["claude", "--resume", "s1"]
    assert loader.source_of("claude").resume_command("s1", "/p/s1/subagents/agent-a.jsonl") is None
    assert loader.source_of("claude").resume_command("--help", "/p/--help.jsonl") is None

import pytest

from omwatch.model.entry import UnknownRow
from omwatch.sources import loader
from tests.sources.codex.cases import SILENT, SPAWNED, SPOKEN, event, free_call, reading
from tests.sources.rows import codex_item, codex_row, text


@pytest.mark.parametrize(("row", "said"), SPOKEN)
def test_what_a_row_says(row, said):
    assert reading().said(row) == said


@pytest.mark.parametrize("row", SILENT)
def test_what_is_injected_or_said_elsewhere_is_not_kept(row):
    assert reading().said(row) == []
    assert UnknownRow() not in reading().found(row)


def test_a_row_of_a_new_type_is_counted_and_not_read():
    assert reading().found(codex_row("invented", message="words")) == [UnknownRow()]


def test_a_script_that_calls_omwatch_is_marked_although_it_is_not_read():
    [part] = reading().parts(free_call("exec", "throw await tools.mcp__omwatch__memory_search({})", 9))
    assert part.is_own is True
    assert part.call_id == "c"


def test_a_subagents_file_says_only_its_own_part():
    reader = reading(source=SPAWNED, subagent_history_start_ordinal=5, context_window={})
    rows = [codex_item("UserMessage", ordinal, content=text(f"row {ordinal}")) for ordinal in (4, 5)]
    assert reader.said(*rows) == [("assistant", "row 5")]
    assert reader.head.header.spawned_by == "0b"


def test_turns_that_are_older_than_a_fork_are_copies():
    reader = reading(id="01a2aeb8-a768-7532-a7e1-e77b800f638a", forked_from_id="0b")
    turns = [event("task_started", turn_id=f"01a2aeb8-{time}-7000-8000-0") for time in ("a767", "a768")]
    assert [each.replays for each in reader.speeches(*turns)] == [True, False]


@pytest.mark.parametrize(
    "source", [{"subagent": {"other": "guardian"}}, {"subagent": "compact"}, {"internal": "memory"}]
)
def test_codexs_own_helpers_are_not_read(source):
    assert reading(source=source).said(event("user_message", message="Judge this transcript")) == []


def test_an_id_that_a_shell_could_misread_gets_no_resume_command():
    assert loader.source_of("codex").resume_command("0a; date", "/c/archived_sessions/a.jsonl") is None

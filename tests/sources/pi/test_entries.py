import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omwatch.model.entry import Entry, Head, Header, ParseProblem
from omwatch.sources.jsonl.parse import MAX_NESTING
from omwatch.sources.jsonl.source import rows_of

read_line = rows_of(Head(Header("s", "/"), b"", 0)).read

WHOLE = rb'{"type":"message","id":"b","parentId":"a","message":{"content":"a \"{quoted\\\" } \\"}}'


def entries(line):
    return [each for each in read_line(100, line) if isinstance(each, Entry)]


def flaws(line):
    return [each for each in read_line(100, line) if isinstance(each, ParseProblem)]


def test_evidence_leaves_out_the_bom_and_the_line_ending():
    [entry] = read_line(100, b"\xef\xbb\xbf" + WHOLE + b"\r")
    assert entry.offset == 103
    assert entry.line == WHOLE


@pytest.mark.parametrize("line", [b"", b"  \t", b"\r", b'{"type":"title","title":"x"}'])
def test_blank_lines_and_titles_are_neither_entries_nor_flaws(line):
    assert read_line(0, line) == []


@pytest.mark.parametrize(
    "line", [b"junk", b"[1]", b"null", b'{"type":"message"', b"\0" * 99, b'{"id":7}', b"\xff"]
)
def test_a_bad_line_is_reported_with_its_offset(line):
    assert [flaw.offset for flaw in read_line(100, line)] == [100]


def test_version_1_entries_have_no_ids_and_are_not_bad():
    lines = rows_of(Head(Header("s", "/", has_ids=False), b"", 0))
    first, other = (lines.read(0, b'{"type":"message","timestamp":"%d"}' % time)[0] for time in (1, 2))
    assert first.id != other.id
    assert first.is_source is False


def test_a_whole_entry_is_recovered_after_a_torn_one_cut_at_any_byte():
    for cut in range(1, len(WHOLE)):
        line = WHOLE[:cut] + WHOLE
        assert [(each.offset, each.line) for each in entries(line)] == [(100 + cut, WHOLE)]
        assert len(flaws(line)) == 1


def test_two_whole_entries_on_one_line_are_both_recovered():
    assert [each.id for each in entries(WHOLE.replace(b'"b"', b'"z"') + WHOLE)] == ["z", "b"]


def test_a_tool_call_at_the_end_of_a_torn_line_is_not_an_entry():
    assert entries(b'{"type":"message","id":"a","content":[{"type":"toolCall","id":"call_1"}') == []


@pytest.mark.parametrize(
    ("escaped", "text"),
    [
        (rb"cut \ud83d", "cut \ufffd"),
        (rb"\ude00 \ud83d\ude00", "\ufffd 😀"),
        (rb"\\ud83d \ud83d", "\\ud83d \ufffd"),
        (rb"nul \u0000", "nul \0"),
        ("\u2028\u2029\u0085".encode(), "\u2028\u2029\u0085"),
        (b"bad \xff", "bad \ufffd"),
    ],
)
def test_odd_text_is_repaired_in_fields_and_kept_in_evidence(escaped, text):
    line = b'{"type":"message","id":"a","text":"' + escaped + b'"}'
    [entry] = read_line(0, line)
    assert entry.fields["text"] == text
    assert entry.line == line


def nested(depth):
    return b'{"type":"message","deep":' + b"[" * depth + b'"]"' + b"]" * depth + b',"id":"a"}'


@pytest.mark.parametrize("depth", [1100, 2000, MAX_NESTING - 1])
def test_nesting_past_the_parsers_limit_is_read(depth):
    assert [each.id for each in read_line(0, nested(depth))] == ["a"]


def test_nesting_past_our_limit_is_refused_by_name():
    assert [flaw.reason for flaw in read_line(0, nested(1_000_000))] == ["nested deeper than 10,000 levels"]


@settings(derandomize=True, database=None)
@given(junk=st.binary(min_size=1), text=st.text())
def test_any_junk_before_an_entry_leaves_the_entry(junk, text):
    whole = json.dumps({"type": "message", "id": "b", "parentId": None, "text": text}).encode()
    assert entries(b"x" + junk + whole)[-1].line == whole

"""Telling the formats apart, and what holds for them all."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omwatch.sources import passages
from omwatch.sources.claude import rows as claude_rows
from omwatch.sources.codex import rows as codex_rows
from omwatch.sources.jsonl.file import LedgerFile
from omwatch.sources.jsonl.source import JsonlReader
from omwatch.sources.pi.entries import header_of as pi_header_of
from omwatch.sources.source import NotALedger
from tests.sources.claude import cases as claude_cases
from tests.sources.codex import cases as codex_cases
from tests.sources.pi import cases as pi_cases
from tests.sources.rows import PI_HEADER, Reader, claude_row, codex_meta, pi_message
from tests.support.ledgers import encode

OMP_TITLE = {"type": "title", "title": "Fees"}
CLAUDE_MODE = {"type": "mode", "sessionId": "s1"}


def head_of(path, *rows):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(map(encode, rows)))
    with LedgerFile(str(path)) as file:
        return JsonlReader(file).head()


@pytest.mark.parametrize(
    ("rows", "agent"),
    [
        ([PI_HEADER, pi_message("user", claude_row("user"))], "pi"),
        ([pi_message("user", codex_meta())], "pi"),
        ([OMP_TITLE, PI_HEADER], "omp"),
        ([CLAUDE_MODE, {"type": "invented"}, claude_row("user", "long " * 100_000)], "claude"),
        ([codex_meta(base_instructions="long " * 100_000)], "codex"),
    ],
)
def test_a_file_is_known_by_its_first_rows(tmp_path, rows, agent):
    assert head_of(tmp_path / "a.jsonl", *rows).agent is agent


def test_before_claude_codes_first_prompt_it_is_too_early_to_tell(tmp_path):
    assert head_of(tmp_path / "a.jsonl", CLAUDE_MODE, claude_row("attachment")) is None


def test_other_json_lines_are_refused(tmp_path):
    with pytest.raises(NotALedger):
        head_of(tmp_path / "a.jsonl", {"display": "a prompt", "sessionId": "s1"})


@pytest.mark.parametrize(("folder", "spawner"), [("2026_p", "p"), ("shop", None)])
def test_oh_my_pis_subagent_is_told_from_a_fork_by_its_folder(tmp_path, folder, spawner):
    header = PI_HEADER | {"parentSession": "/shop/2026_p.jsonl"}
    assert head_of(tmp_path / folder / "a.jsonl", OMP_TITLE, header).header.spawned_by == spawner


def places(value):
    """Each holder and key within a row."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def changed(row, value):
    """The row once for each of its fields, with `value` in that field."""
    row = copy.deepcopy(row)
    for holder, key in list(places(row)):
        before, holder[key] = holder[key], value
        yield row
        holder[key] = before


def read_every_change(value):
    metas = [
        codex_meta(source=codex_cases.SPAWNED, subagent_history_start_ordinal=1, context_window={}),
        codex_meta(forked_from_id="0b", parent_thread_id="0b"),
    ]
    turn = codex_cases.event("task_started", 1, turn_id="x")
    first_rows = [
        (pi_header_of, PI_HEADER | {"parentSession": "/a"}),
        (claude_rows.header_of, claude_row("user", forkedFrom={}, promptId="p", turnPromptId="p")),
        *((codex_rows.header_of, each) for each in metas),
    ]
    for header_of, original in first_rows:
        for row in changed(original, value):
            if header := header_of(row):
                yield from Reader(header, row).parts(turn, codex_cases.SPOKEN[0][0])
    for reader, cases in [
        (pi_cases.reader, pi_cases),
        (claude_cases.reader, claude_cases),
        (codex_cases.reading(), codex_cases),
    ]:
        for original in [*(row for row, _ in cases.SPOKEN), *cases.SILENT]:
            for row in changed(original, value):
                yield from reader.parts(row)


NAMES = st.sampled_from("type text content name path command id calls subagent answers".split()) | st.text()
TEXT = st.text(st.characters()) | st.sampled_from(["9999-12-31T23:59:59.999Z", "\0", "{", "Command: "])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(JSON)
def test_no_value_in_any_field_makes_a_reader_raise(value):
    parts = list(read_every_change(value))
    texts = [each for part in parts for each in (part.text, part.call_id, *part.files)]
    assert "".join(texts).encode()
    assert list(passages.cut(list(set(parts))))

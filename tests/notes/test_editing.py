"""What editors, formatters and people do to a notes file."""

import os
import re
import tempfile
import textwrap
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from omwatch.model.audience import OWNER, Level
from omwatch.notes import markdown, snapshot, store
from omwatch.notes.note import Change, Note, Subject
from omwatch.notes.rules import Draft
from omwatch.notes.scopes import Scopes
from tests.notes import released, strategies
from tests.notes.strategies import FILE, MARKDOWN, seeded

A, B, C = "3f2a9c1b7d4e", "b0b1b2b3b4b5", "c0c1c2c3c4c5"
FRONT = "---\ntype: org\nname: Pay, Ltd\naliases: [billing, it's]\n---\n\n## Facts\n\n"
FIRST = f"- (since 2020-08) Keep my_var and 2*3 - always [id:{A} trust:stated tag:core]"
SECOND = f"- (since 2020-09) The quokka deal is off [id:{B} trust:stated]"
HAND = "- Written by hand, with care"
SET = f"- [set:{B} privacy:secret]"
BODY = f"{FIRST}\n{SECOND}\n{HAND}\n{SET}\n"
NOWHERE = Scopes("none", frozenset(), None)


def read(content):
    with tempfile.TemporaryDirectory() as root:
        put(Path(root), content)
        return snapshot.read(Path(root))


def put(root, content):
    (root / FILE).parent.mkdir(parents=True, exist_ok=True)
    (root / FILE).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root / FILE


def meaning(notes):
    return [
        (
            each.id,
            each.text,
            each.subject,
            each.trust,
            each.since,
            each.until,
            each.tags,
            each.level,
            each.pointer,
        )
        for each in notes
    ]


def wrapped(body, width, indent):
    options = {"subsequent_indent": indent, "break_long_words": False, "break_on_hyphens": False}
    return "".join(textwrap.fill(line, width, **options) + "\n" for line in body.splitlines())


def each_line(pattern, replacement):
    return re.sub(pattern, replacement, BODY, flags=re.MULTILINE)


SAME = {
    "escaped": each_line(r"([\[\]_*])", r"\\\1"),
    "only opening brackets escaped": each_line(r"([\[_*])", r"\\\1"),
    "stars": each_line("^-", "*  "),
    "numbers": each_line("^-", "1."),
    "blank lines": each_line("$", "\n"),
    "quoted": each_line(r"^(?=.*\]$)", "> ").replace(f"\n{HAND}", f"\n\n{HAND}"),
    "quoted and wrapped": f"> {FIRST}\n".replace(" trust", "\n>   trust") + "\n" + BODY.split("\n", 1)[1],
    "quoted and lazily wrapped": f"> {FIRST}\n".replace(" trust", "\ntrust") + BODY.split("\n", 1)[1],
    "nested": f"{FIRST}\n\t{SECOND}\n\t\t\t\t{HAND}\n{SET}",
    "block ids": each_line("(?<=.)$", " ^a1b2c3"),
    "a block id for the list": f"{BODY}\n^a1b2c3\n",
    "Obsidian's comments after each": each_line("(?<=.)$", " %% check [this] %%"),
    "HTML comments after each": each_line("(?<=.)$", " <!-- check -->"),
    "comments under each": each_line("(?<=.)$", f"\n%% - old [id:{C} trust:stated] %%\n<!-- - old -->"),
    "a comment within": BODY.replace("hand, ", "hand, %% really? %% "),
    "a long Obsidian comment": f"%%\n- no\n\n## Ideas\n- no [id:{C}]\n%%\n{BODY}",
    "one that Prettier has indented": BODY.replace(f"{HAND}\n", f"{HAND}\n  %%\n- no\n  %%\n"),
    "a long HTML comment": f"<!--\n- no\n\n- no [id:{C}]\n-->\n{BODY}",
    "a commented bullet": f"- %% no [id:{C}] %%\n- <!-- no -->\n-\n{BODY}",
    "fences": f"```md\n- no\n## Ideas\n```\n{BODY}~~~\n- no [id:{C}]\n- [close:{A} until:2021-01]\n~~~\n",
    "a fence in a bullet": BODY.replace(HAND, f"{HAND}\n  ```\n  - no\n  ```"),
    "tasks": f"- [ ] a task\n- [x] done [tag:core]\n{BODY}",
    "a ticked note": BODY.replace("- (since", "- [x] (since"),
    "a callout": f"> [!note]\n> - an aside\n\n{BODY}",
    "setext headings": f"Ideas\n-----\n\n- no\n\nFacts\n-----\n\n{BODY}",
    "rules and headings": f"### Old\n\n{BODY}\n* * *\n\n## Ideas ##\n\n- no\n",
}
FRONTS = [
    '---\ntype: "org"\nname: \'Pay, Ltd\'\naliases:\n  [\n    billing,\n    "it\'s",\n  ]\n---\n',
    "---\naliases:\n- billing\n- 'it''s'\ndate created:\n  - 2020\nname: Pay,\n  Ltd\ntype: org\n---\n",
    '---\ntype: org\nname: >-\n  Pay,\n  Ltd\n# mine\naliases: ["b\\x69lling", it\'s] # more\n---\n',
    "_" * 70 + "\n\n## type: org name: Pay, Ltd aliases: \\[billing, it's\\]\n\n## Facts\n\n",
]


@pytest.mark.parametrize(
    "content",
    [pytest.param(FRONT + body, id=name) for name, body in SAME.items()] + [each + BODY for each in FRONTS],
)
def test_the_notes_stay_the_same(content):
    found = read(content)
    assert meaning(found.notes) == meaning(read(FRONT + BODY).notes)
    assert found.unreadable == []
    assert [each.level for each in found.notes] == [Level.PUBLIC, Level.SECRET, Level.PUBLIC]


@pytest.mark.parametrize("indent", ["", "  ", "    ", "\t"])
def test_a_wrap_at_any_width_keeps_the_notes_whatever_lands_at_the_start_of_a_line(indent):
    text = "one - two + three > four # five 1. six * seven ``` eight <!-- nine %% ten <div> end"
    body = f"{BODY}- (since 2020-08) {text} [id:{C} trust:stated privacy:secret]\n"
    expected = meaning(read(FRONT + body).notes)
    for width in range(24, 100):
        found = read(FRONT + wrapped(body, width, indent))
        if indent or width < len(FIRST):
            assert meaning(found.notes) == expected, width
            assert found.unreadable == [], width


@pytest.mark.parametrize(
    "line",
    [
        f"- [set:{B} privacy:secert]",
        f"- [set:{B} privacy:secret",
        f"- set:{B} privacy:secret]",
        f"- [sett:{B} privacy:secret]",
        f"- [set:{B[:-1]} privacy:secret]",
        f"- [set:x{B[1:]} privacy:secret]",
        f"- [forget:{B}]",
        f"- [forget:{B[:7]}",
        f"- [forget:{B} until:2026-13-01]",
        f"- [close:{B} until:soon]",
        f"\n[forget:{B} until:2021-01-01]",
        f"{SET} oops",
        f"## Ideas\n- [forget:{B} until:2021",
        f"```\n{SET}\n```",
        f"<!-- {SET} -->",
    ],
)
def test_a_note_whose_change_is_damaged_is_withheld_and_reported(line):
    found = read(f"{FRONT}{SECOND}\n{FIRST}\n{line}\n")
    assert [each.id for each in found.notes] == [A]
    assert ["withheld" in each.reason for each in found.unreadable] == [True]


@pytest.mark.parametrize(
    "bullet",
    [
        f"- (since 2020-08) quokka\n  deal [id:{B} privacy:secret",
        f"- (since 2020-08) quokka\n  deal [id:{B} privacy:secret] and more",
        f"- (since 2020-08) quokka [i\nd:{B} trust:stated]",
        f"- (since 2020-08) quokka [id:{B[:5]}",
        f"- quokka [tag:x]\n  deal [id:{B} privacy:secret]",
        "- quokka <!-- deal [privacy:secret] -->",
    ],
)
def test_no_part_of_a_damaged_note_is_a_note(bullet):
    found = read(f"{FRONT}{bullet}\n{FIRST}\n")
    assert [each.id for each in found.notes] == [A]
    assert [each.line for each in found.unreadable] == [9]


@pytest.mark.parametrize("opener", ["```", "<!--", "<details>", "%%"])
def test_what_omwatch_adds_below_something_unclosed_still_counts(opener):
    found = read(f"{FRONT}{SECOND}\n\n{opener}\n{FIRST}\n{SET}\n")
    assert [(each.id, each.level) for each in found.notes] == [(B, Level.SECRET), (A, Level.PUBLIC)]


def test_a_released_note_that_starts_like_a_fence_outlives_prettiers_closing_it():
    assert [each.text for each in read(f"- ```js fences [id:{A} trust:stated]\n\n  ```\n").notes] == [
        "```js fences"
    ]


def test_a_pointer_does_not_open_the_evidence_of_a_note_that_cannot_be_read(tmp_path):
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw/2020-01-01.jsonl").write_text(f'{{"note": "{B}", "text": "quokka"}}\n')
    put(tmp_path, f"- one [id:{B} privacy:secret] oops\n- two [from:raw:2020-01-01#1]\n")
    found = snapshot.read(tmp_path)
    assert [found.evidence(each) for each in found.notes] == [None]


@st.composite
def released_files(draw):
    """A file after adds, imports without a date and changes by the released writer, and the notes that it means."""
    subject = draw(strategies.subjects)
    content, meant = released.page(subject), []
    for note in draw(st.lists(strategies.notes, min_size=1, max_size=5, unique_by=lambda each: each.id)):
        undated = draw(st.booleans()) and not re.match(r"(\[.\] +)?\(since", note.text)
        note = replace(note, subject=subject, since=None if undated else note.since)
        content += released.line(note)
        if level := draw(st.none() | st.sampled_from(Level)):
            content += released.change_line(Change(note.id, privacy=level))
            note = replace(note, privacy=level)
        if draw(st.integers(0, 4)) == 4:
            content += released.change_line(Change(note.id, "2020-01-01", forgotten=True))
        else:
            meant.append(note)
    return content, meant


@seeded
@given(released_files())
def test_a_released_file_means_what_it_meant(file):
    content, meant = file
    found = read(content)
    assert meaning(found.notes) == meaning(meant)
    assert found.unreadable == []


@seeded
@given(st.lists(strategies.joined(st.sampled_from(MARKDOWN), 4), min_size=1, max_size=4, unique=True))
def test_a_hand_written_note_has_the_id_and_the_words_that_it_had(texts):
    texts = [f"Use {each} here" for each in texts]
    assume(not re.search("%%|<!--.*-->", "".join(texts)))  # which are now read as comments
    found = read("".join(f"- {each}\n" for each in texts))
    assert [(each.id, each.text) for each in found.notes] == [
        (released.derived_id(each), each) for each in texts
    ]


@pytest.mark.parametrize(
    ("then", "now"), [("old ^a1b2c3", "old ^a1b2c3"), ("old %% c %%", "old %% c %%"), ("2*3", "2\\*3")]
)
def test_a_hand_written_note_that_was_closed_under_an_earlier_id_stays_closed(then, now):
    [note] = read(f"- {now}\n- [close:{released.derived_id(then)} until:2021-01]\n").notes
    assert note.id == released.derived_id(then)
    assert note.until == "2021-01"


@seeded
@given(strategies.notes)
def test_what_is_written_now_shows_as_its_own_words(note):
    """Text that is no markup to a renderer is none to a formatter."""
    [line] = [each for each in MarkdownIt().parse(markdown.line_for(note)) if each.type == "inline"]
    shown = "".join(
        f"`{each.content}`" if each.type == "code_inline" else each.content for each in line.children
    )
    assert note.text in shown


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_write_changes_only_the_lines_that_it_must(tmp_path, encoding):
    before = "---\r\naliases:\n    - é\r\ntype:   topic\r\n---\n"
    before += "*   by hand,  \r\n    wrapped ^a1\r\n\n1. two [tag:x]\r\n"
    file = put(tmp_path, before.encode(encoding))
    first, second = snapshot.read(tmp_path).notes
    with store.opened(tmp_path) as opened:
        for note in (first, second):
            opened.change(note, Change(note.id, privacy=Level.SECRET))
        opened.add(Draft(Note(A, "new", subject=Subject("topic", "x", ("y",)))), NOWHERE, OWNER)
    after = before.replace("wrapped", f"wrapped [id:{first.id}]").replace("tag:x", f"tag:x id:{second.id}")
    after = after.replace("é\r\n", "é\r\n    - y\r\n")
    after += "".join(f"- [set:{each.id} privacy:secret]\r\n" for each in (first, second))
    assert file.read_bytes() == f"{after}- new [id:{A} trust:stated]\r\n".encode(encoding)
    assert [each.text for each in snapshot.read(tmp_path).notes] == ["by hand, wrapped", "two", "new"]


def test_tomorrow_is_future_unless_it_was_today_for_the_writer(tmp_path):
    today, tomorrow = date.today(), date.today() + timedelta(days=1)
    with store.opened(tmp_path) as opened:
        opened.add(Draft(Note(A, "planned", since=str(tomorrow))), NOWHERE, OWNER)
        opened.close(opened.add(Draft(Note(B, "ends", since="2020-01")), NOWHERE, OWNER)[0], str(tomorrow))
    [file] = tmp_path.rglob("*.md")
    content = (
        file.read_text()
        + f"- (since {tomorrow}) by hand\n"
        + released.line(Note(C, "x", since=str(tomorrow)))
    )
    for written, last in ((tomorrow, "active"), (today, "future")):
        found = markdown.parse(content, FILE, "global", written).items
        assert [each.status_on(today) for each in found if isinstance(each, Note)] == [
            *("future", "active", "future", last)
        ]
    assert snapshot.read(tmp_path).every[B].status_on(today) == "active"
    file.write_text(content)
    os.utime(file, (0, 0))
    assert snapshot.read(tmp_path).every[C].status_on(today) == "future"


def test_only_a_file_that_changed_is_parsed_again_however_many_there_are(tmp_path, monkeypatch):
    file = put(tmp_path, "- one\n")
    for number in range(4200):
        file.with_name(f"{number}.md").touch()
    snapshot.read(tmp_path)
    parsed, parse = [], markdown.parse
    monkeypatch.setattr(markdown, "parse", lambda *given: parsed.append(given[1]) or parse(*given))
    file.write_text("- one\n- two\n")
    assert [len(snapshot.read(tmp_path).notes) for _ in range(2)] == [2, 2]
    assert parsed == [FILE]

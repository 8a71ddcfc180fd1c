from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from omwatch.errors import Refused
from omwatch.model.audience import Level
from omwatch.notes import front_matter, markdown, rules, scopes
from omwatch.notes.line_buffer import LineBuffer
from omwatch.notes.note import Change, Note, Subject, Unreadable
from omwatch.system import text
from tests.notes.strategies import FILE, MARKDOWN, OURS, days, ids, notes, seeded, tags, words


def parse(content):
    return markdown.parse(content, FILE, "global")


@seeded
@given(notes, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"]))
def test_a_note_reads_back_the_same_however_its_file_is_saved(note, encoding, newline):
    content = markdown.new_page(note.subject) + markdown.line_for(note)
    assert parse(text.decode(content.replace("\n", newline).encode(encoding))).items == [note]


@seeded
@given(
    st.builds(Change, ids, days, st.booleans())
    | st.builds(Change, ids, tags=tags, privacy=st.sampled_from(Level))
)
def test_a_change_reads_back_the_same(change):
    assert parse(markdown.line_for(change)).items == [change]


@seeded
@given(st.lists(st.text() | st.sampled_from([*OURS, *MARKDOWN, "\n", "\n\n"])).map("".join), notes)
def test_no_line_above_a_note_can_hide_it_or_break_the_parser(junk, note):
    items = parse(f"{markdown.new_page(note.subject)}{junk}\n{markdown.line_for(note)}").items
    assert replace(items[-1], line=9) == note


@seeded
@given(notes, st.lists(words, max_size=3).map(tuple))
def test_new_aliases_change_nothing_else(note, aliases):
    subject = replace(note.subject, aliases=aliases)
    source = LineBuffer((markdown.new_page(note.subject) + markdown.line_for(note)).encode())
    source.replace(*front_matter.with_aliases(source.lines, subject))
    assert parse(source.encoded().decode()).items == [replace(note, subject=subject)]


@seeded
@given(words | st.text(max_size=3), words)
def test_whatever_is_accepted_reads_back_and_its_name_stays_in_its_folder(fact, name):
    try:
        note = rules.checked(
            rules.Draft(Note("0" * 12, fact, subject=Subject(name=name), since="2026-01"))
        ).note
    except Refused:
        assume(False)
    [back] = parse(markdown.new_page(note.subject) + markdown.line_for(note)).items
    assert back.text == fact.strip()
    assert back.subject.name == name.strip()
    assert set(scopes.slug(name)) & set("./\\") == set()


def test_a_page_written_by_hand():
    content = "---\nName: 'Billing team'\naliases:\n  - payments\n---\n# Title\n"
    content += "* owns invoices\n## Ideas\n- mere prose\n"
    [note] = markdown.parse(content, "global/org/billing.md", "global").items
    assert note.text == "owns invoices"
    assert note.since is None
    assert note.subject == Subject("org", "Billing team", ("payments",))


@pytest.mark.parametrize(
    "line",
    [
        "<<<<<<< HEAD",
        "- (since 2026-02-30) x",
        "- x [id:nope]",
        "- x [id:0123456789ab privacy:secert]",
        "- [close:0123456789ab]",
    ],
)
def test_a_line_that_cannot_be_read_is_reported_with_its_place(line):
    good, bad = parse(f"## Facts\n- fine\n{line}").items
    assert good.text == "fine"
    assert type(bad) is Unreadable
    assert bad.line == 3

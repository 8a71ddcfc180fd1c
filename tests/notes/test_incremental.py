"""Whatever is reused from one parse or index to the next, the result is that of starting afresh."""

import contextlib
import json
import tempfile
from datetime import date
from pathlib import Path
from unittest import mock

from hypothesis import example, given, settings
from hypothesis import strategies as st

from omwatch.lookup import note_documents
from omwatch.lookup.view import View
from omwatch.model.audience import UNATTENDED, Level
from omwatch.model.item import Item
from omwatch.notes import markdown, snapshot, spans
from omwatch.notes.corrections import Corrections
from omwatch.notes.note import Change
from omwatch.notes.scopes import Scopes
from omwatch.search.in_memory import InMemoryDocument, InMemoryIndex
from omwatch.store import database
from tests.notes import released, strategies
from tests.notes.strategies import FILE, days, ids, seeded

A, B, C = "3f2a9c1b7d4e", "b0b1b2b3b4b5", "c0c1c2c3c4c5"
BY_HAND = [
    *("", "---", "name: Other", "## Facts", "## Ideas", "===", "prose", "  more", "> quoted", "- by hand"),
    *("```", "  ```", "<!--", "-->", "%%", "  %%", "<pre>", "<!X", "<<<<<<< ours", "=======", ">>>>>>> theirs"),
    *("- (since 2020-01) cut", f"  here [id:{A} trust:stated]", f"- 2\\*3 \\[id:{B}\\]"),
    f"- undated [id:{C} trust:stated]",
    *(f"- a &amp; b [id:{A}]", f"- a\\_b [id:{A}]", f"- a <!-- [forget:{B}] --> b ^c [id:{A}]", f"- [forget:{B}]"),
    *(f"- a --> </pre> [id:{B} trust:stated]", f"- [ ] a task [id:{C}]", f"- ```js [id:{C} trust:stated]"),
]  # fmt: skip
written = (
    strategies.notes.map(markdown.line_for)
    | strategies.notes.map(lambda note: released.line(note).rstrip("\n"))
    | st.builds(Change, ids, days, st.booleans()).map(markdown.line_for)
)


def edits(lines, most):
    """Each is a row to count back from the end, how many lines go there, and the lines that come."""
    return st.lists(st.tuples(st.integers(0, 12), st.integers(0, 1), lines), min_size=1, max_size=most)


def apply(lines, back, removed, added):
    row = max(0, len(lines) - back)
    lines[row : row + removed] = added
    return "".join(f"{line}\n" for line in lines)


@settings(seeded, max_examples=200)
@given(
    edits(st.lists(written, min_size=3, max_size=5) | st.lists(st.sampled_from(BY_HAND), max_size=2), 8),
    st.lists(st.none() | st.dates(), min_size=4, max_size=4),
)
def test_a_page_is_what_the_commonmark_parser_alone_makes_of_it(edits, latest_days):
    lines, page = [], None
    for number, edit in enumerate(edits):
        content, day = apply(lines, *edit), latest_days[number // 2]
        page = markdown.parse(content, FILE, "global", day, page)
        with mock.patch.object(spans, "one_liner", return_value=None):
            assert page == markdown.parse(content, FILE, "global", day)


def test_only_the_new_line_and_the_ends_of_the_list_are_read_again():
    content = "".join(f"- (since 2020-01) a_b > {row} [id:{row:012} trust:stated]\n" for row in range(500))
    before = markdown.parse(content, FILE, "global", date(2026, 1, 1))
    with (
        mock.patch.object(spans, "read", wraps=spans.read) as read,
        mock.patch.object(spans, "one_liner", wraps=spans.one_liner) as one_liner,
    ):
        content += f"- [close:{A} until:2021-01]\n"
        after = markdown.parse(content, FILE, "global", date(2026, 1, 2), before)
    assert len(after.items) == 501
    assert [len(call.args[0]) for call in read.call_args_list] == [3]
    assert [call.args[0] for call in one_liner.call_args_list] == [500, 501]


def postings(index, words):
    query = "SELECT rowid FROM search_index(?)"
    return [index.db.execute(query, (word,)).fetchall() for word in words]


def document(word, order):
    return InMemoryDocument(Item(id=word, kind="note", text=word, date="undated", order=order))


@seeded
@given(
    edits(st.lists(st.builds(document, st.sampled_from("xyz"), st.sampled_from("129")), max_size=6), 8),
    st.lists(st.booleans(), min_size=8, max_size=8),
)
def test_a_table_that_is_copied_has_the_postings_of_a_new_one(edits, is_searched):
    documents, searched, index = [], [], None
    for number, edit in enumerate(edits):
        apply(documents, *edit)
        index = InMemoryIndex(documents, index)
        if is_searched[number]:
            searched.append((index, postings(index, "xyz")))
    for index, found in searched:
        assert found == postings(index, "xyz") == postings(InMemoryIndex(index.documents), "xyz")


def index_of(root):
    with contextlib.closing(database.in_memory()) as db:
        view = View(db, root, root / "levels", None, UNATTENDED, "all")
        view.note_scopes = Scopes("none", frozenset(), None)
        view.exchange_of = lambda _id: None
        view.words_of = lambda id, _limit: getattr(view.shown(view.stored_note(id)), "text", "")
        closings = Corrections(snapshot.read(root), date.today(), lambda *_: False)
        return note_documents.index(view, closings, True, ())


FILLER = "- filler [id:000000000000]"
few_ids = st.sampled_from([A, B, C])
related_lines = st.one_of(
    # Between two others, a bullet keeps its object from one parse to the next.
    st.builds(
        f"{FILLER}\n- {{}} [id:{{}} from:raw:2020-01-01#{{}}]\n{FILLER}".format,
        st.sampled_from("xyz"),
        few_ids,
        st.integers(1, 2),
    ),
    st.builds("- [close:{} until:2021-01 by:{}]".format, few_ids, few_ids),
    st.builds("- [set:{} privacy:{}]".format, few_ids, st.sampled_from(Level)),
    st.builds("- [forget:{} until:2021-01]".format, few_ids),
    st.builds("- [forget:{}]".format, few_ids),
    st.builds(lambda id, text: json.dumps({"note": id, "text": text}), few_ids, st.sampled_from("pqr")),
)


@settings(seeded, max_examples=200)
@given(edits(st.lists(related_lines, max_size=3), 10))
@example(  # a note points to the evidence of another, which then becomes secret
    [
        (0, 0, [json.dumps({"note": B, "text": "quokka"})]),
        (0, 0, [FILLER, f"- x [id:{A} from:raw:2020-01-01#1]", f"- y [id:{B}]"]),
        (0, 0, [f"- [set:{B} privacy:secret]"]),
    ]
)
def test_the_documents_follow_every_change_to_notes_and_evidence(edits):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        page, raw = root / FILE, root / "raw/2020-01-01.jsonl"
        files = {page: [], raw: []}
        for back, removed, added in edits:
            file = raw if added and added[0].startswith("{") else page
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(".new")  # a new inode shows the change, however coarse the clock
            draft.write_text(apply(files[file], back, removed, added))
            draft.replace(file)
            documents = index_of(root).documents
            with mock.patch.object(note_documents, "_cache", {}):
                assert documents == index_of(root).documents

"""Notes whose words are full of syntax, both Markdown's and ours."""

from hypothesis import settings
from hypothesis import strategies as st

from omwatch.model.audience import Level
from omwatch.notes.note import TRUSTS, TYPES, Note, Subject

FILE = "global/topic/x.md"
OURS = ["[id:0123456789ab]", "[close:0123456789ab until:2026-01-01]", "(since 2020-01) ", "[tag:x]"]
MARKDOWN = [
    *(
        "- ",
        "## ",
        "# ",
        "> ",
        "1. ",
        "+ ",
        "---",
        "===",
        "```",
        "~~~",
        "`",
        "`a*b`",
        "`` ` ``",
        "[ ] ",
        "[x] ",
    ),
    *("<!--", "-->", "<!-- c -->", "%%", "%% c %%", " ^a1b2c3", "<div>", "<pre>", "<T>", "&amp;", "&#42;"),
    *("*", "**b**", "_", "__init__", "a_b", "\\", "\\*", "\\[", "\\\\", "\\d", "[a]: b", "[a](b)", "[[a]]"),
    *('"', "'", "]", "[", ",", "|", " ", "  ", "word ", "- " * 40),
]

plain = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=8)


def joined(pieces, most):
    return st.lists(pieces, min_size=1, max_size=most).map("".join).map(str.strip).filter(bool)


words = joined(plain | st.sampled_from(OURS + MARKDOWN), 2)
texts = joined(plain | st.sampled_from(OURS + MARKDOWN), 6)
ids = st.binary(min_size=6, max_size=6).map(bytes.hex)
days = st.dates().map(lambda day: day.isoformat()) | st.dates().map(lambda day: day.isoformat()[:7])
tags = st.lists(st.sampled_from(["core", "a_b", "_x_", "c++", "v1.2"]), max_size=3, unique=True).map(tuple)
subjects = st.builds(
    Subject, st.sampled_from(TYPES), words, st.lists(words, max_size=3, unique=True).map(tuple)
)
notes = st.builds(
    Note, ids, texts, subject=subjects, trust=st.sampled_from(TRUSTS), since=days, until=st.none() | days, tags=tags,
    privacy=st.none() | st.sampled_from(Level),
    pointer=st.sampled_from([None, "raw:2026-01-02#3", "memory:0123456789ab"]),
    file=st.just(FILE), line=st.just(9),
)  # fmt: skip
seeded = settings(derandomize=True, database=None, deadline=None)

"""Words that only look like Obsidian's marks, and a bullet that is only half of a note."""

import pytest

from omwatch.notes import markdown


def read(page):
    return markdown.parse(page, "global/topic/general.md", "global").items


@pytest.mark.parametrize(
    "texts",
    [["Notebooks start with %%time", "Use cents", "SQL cells start with %%sql"], ["We pin react to ^18"]],
)
def test_they_stay_words(texts):
    assert [each.text for each in read("".join(f"- {text}\n" for text in texts))] == texts


def test_a_private_note_that_is_wrapped_before_a_dash_stays_whole():
    first = "Ann told me last week that she is leaving in the spring, and that"
    [note] = read(
        f"- (since 2026-08) {first}\n- is not public [id:3f2a9c1b7d4e trust:stated privacy:secret]\n"
    )
    assert note.text == f"{first} - is not public"
    assert note.privacy == "secret"

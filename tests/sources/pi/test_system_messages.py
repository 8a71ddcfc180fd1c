"""A cited `system` message reads as what it is."""

import json

from omwatch.sources.pi import content_of


def read(**message):
    content = content_of(json.dumps({"type": "message", "message": {"role": "system", **message}}).encode())
    return content.origin, content.text.splitlines()


def test_its_sections_and_the_changes_that_it_makes_are_shown():
    sections = {"preamble": "You are an assistant.", "skills": None, "odd": 7}
    assert read(content="Be brief.", sections=sections, toolsRemoved=[{"name": "write"}, 7]) == (
        "System",
        ["Be brief.", "You are an assistant.", "[section removed: skills]", "[tools removed: write]"],
    )


def test_core_notes_in_it_are_not_shown_since_they_may_have_become_private():
    assert read(sections={"core_notes": "- Robin is leaving"}) == ("System", ["[core notes from omwatch]"])

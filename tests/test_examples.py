"""Every example in the manual prints what the page shows. `tests/support/examples.py` says how they are run."""

import sys
from pathlib import Path

import pytest

from tests.agents.drivers import Claude
from tests.support import examples

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if "```console" in page.read_text()
]

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="`install` would reach the real launchd")


@on_linux
@pytest.mark.timeout(900)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_what_its_commands_print(page, home):
    text = page.read_text()
    if "test: work in Claude Code" in text and not Claude.installed():
        pytest.skip("Claude Code is not installed")
    ran = examples.run(text, home)
    assert len(ran) == sum(line.lstrip().startswith("$ ") for line in text.splitlines())
    for example in ran:
        assert example.matches, f"$ {example.command}\n{example.printed}\nThe page shows:\n{example.shown}"


def test_the_readme_and_every_guide_have_examples():
    assert {ROOT / "README.md", *ROOT.glob("docs/guides/*.md")} <= set(PAGES)


@on_linux
def test_a_page_with_a_wrong_id_or_date_fails(home):
    right = (
        '```console\n$ omwatch search "when do we deploy"\n30dc9dd6a168  2025-06-03  note  active\n...\n```\n'
    )
    page = right + right.replace("30dc", "40dc") + right.replace("06-03", "06-04")
    assert [example.matches for example in examples.run(page, home)] == [True, False, False]


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        ("one two\nthree\n", True),
        ("one\n  two three\n", True),
        ("...\nthree\n", True),
        ("one\n...\nthree\n", True),
        ("one two\n", False),
        ("one two\nthree\nfour\n", False),
        ("three\n...\none\n", False),
        ("on\n...\n", False),
        ("", False),
    ],
)
def test_only_spacing_and_marked_omissions_are_ignored(shown, matches):
    assert examples.Example("omwatch", shown, "one two\nthree\n", (0, 0)).matches is matches

"""The manual has every command, flag, config key and request, and nothing that does not exist."""

import re
from pathlib import Path

import click
import pytest

from omwatch.cli import omwatch
from omwatch.system import config

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text() for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))}
GENERATED = "<!-- The rest is written by scripts/generate.py."
MANUAL = "\n".join(text.partition(GENERATED)[0] for text in PAGES.values())


def walk(command, name):
    context = click.Context(command)
    yield name, {flag for each in command.get_params(context) for flag in each.opts + each.secondary_opts}
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from walk(command.get_command(context, child), f"{name} {child}")


COMMANDS = dict(walk(omwatch, "omwatch"))


def first_column(page):
    cells = re.findall(r"^\| (.*?) \|", PAGES[ROOT / "docs" / page], re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`([a-z_.]+)`", cell)}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    [section] = re.findall(
        rf"^## {name}\n(.*?)(?=^## |\Z)", PAGES[ROOT / "docs/reference/commands.md"], re.MULTILINE | re.DOTALL
    )
    flags = {flag for flag in COMMANDS[name] if flag.startswith("--")} - {"--json", "--help"}
    assert flags - set(re.findall(r"--[a-z-]+", section)) == set()


def test_every_command_line_in_the_manual_exists():
    code = re.findall(r"^```sh\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL) + re.findall(
        r"`(omwatch .*?)`", MANUAL
    )
    lines = re.findall(r"(?<![/.\w-])omwatch [^#&\n]*", "\n".join(code))
    for line in lines:
        words = line.split()
        name = " ".join(words[:3] if " ".join(words[:3]) in COMMANDS else words[:2])
        flags = set(re.findall(r"--[a-z-]+", line.partition('"')[0]))
        assert flags <= COMMANDS["omwatch" if words[1].startswith("-") else name], line
    assert len(lines) > 50


def test_the_config_page_has_exactly_the_keys():
    assert first_column("reference/config.md") == set(config.keys())


def test_links_and_named_tests_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), (page, target)
            linked = PAGES.get(path, "")
            headings = [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-")
                for each in re.findall(r"^#+ (.*)", linked, re.MULTILINE)
            ]
            assert not anchor or anchor in headings, (page, target, anchor)
    named = re.findall(r"`([\w/]*test_\w+\.py)`", PAGES[ROOT / "docs/reference/guarantees.md"])
    assert named and [each for each in named if not (ROOT / "tests" / each).exists()] == []


def test_every_page_is_linked_from_a_table_of_contents():
    indexes = (ROOT / "README.md", ROOT / "docs/reference/README.md")
    linked = {
        (index.parent / target).resolve()
        for index in indexes
        for target in re.findall(r"\]\(([^)#]+)\)", PAGES[index])
    }
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


def test_pages_that_the_code_names_exist():
    sources = [*ROOT.glob("omwatch/**/*.py"), *ROOT.glob("omwatch/pi/*.ts")]
    named = {page for source in sources for page in re.findall(r"See (docs/[\w/-]+\.md)", source.read_text())}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []

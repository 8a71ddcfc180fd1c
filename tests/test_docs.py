"""The manual has every command, flag, config key and request, and nothing that does not exist."""

import re
from pathlib import Path

import click
import pytest

from omwatch.cli import omwatch
from omwatch.system import config

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text() for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))}
MANUAL = "\n".join(text for page, text in PAGES.items() if page.parent.name != "reference")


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
    """A flag counts in a use of this very command, or in a row of the shared options that lists it."""
    rest_of_use = r"(?![\w-])[^`#&\n]*" if " " in name else r" -[^`#&\n]*"
    written = re.findall(rf"(?:^|`){name}({rest_of_use})", MANUAL, re.MULTILINE)
    assert written
    shared = re.findall(r"^\| `(--[a-z-]+)[^|]*\|([^|]*)\|", MANUAL, re.MULTILINE)
    written += [flag for flag, commands in shared if f"`{name.removeprefix('omwatch ')}`" in commands]
    flags = {each for each in COMMANDS[name] if each.startswith("--")} - {"--json", "--help"}
    assert flags - set(re.findall(r"--[a-z-]+", " ".join(written))) == set()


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
    assert first_column("configure.md") == set(config.keys())


def test_links_and_named_tests_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), (page, target)
            linked = PAGES.get(path, "")
            headings = [
                re.sub(r"\W+", "-", each.lower()) for each in re.findall(r"^#+ (.*)", linked, re.MULTILINE)
            ]
            assert not anchor or anchor in headings, (page, target, anchor)
    named = re.findall(r"`([\w/]*test_\w+\.py)`", PAGES[ROOT / "docs/promises.md"])
    assert named and [each for each in named if not (ROOT / "tests" / each).exists()] == []

"""tools.json, as the model sees it through real Pi."""

import json

import pytest

from omwatch.notes.note import TRUSTS, TYPES
from tests.support.pi import EXTENSION

TOOLS = json.loads(EXTENSION.with_name("tools.json").read_text())


def offered(pi, session):
    session.prompt("hello")
    functions = [tool["function"] for tool in pi.model.requests[-1]["tools"]]
    return {each["name"]: each for each in functions if each["name"].startswith(("memory_", "guard_"))}


@pytest.mark.parametrize("part", ["tools", "guard"])
def test_a_part_offers_its_tools_as_they_are_described(home, pi, part):
    home.json("install", "--no-service", "--with", part, "--without", "guard" if part == "tools" else "tools")
    home.start()
    found = offered(pi, pi(extension=False))
    assert {name: (tool["description"], tool["parameters"]) for name, tool in found.items()} == {
        name: (tool["description"], tool["inputSchema"])
        for name, tool in TOOLS.items()
        if tool["part"] == part
    }


def test_without_the_descriptions_pi_starts_and_is_told_to_install_again(home, pi):
    home.json("install", "--no-service")
    home.start()
    (home.agent / "extensions" / "omwatch" / "tools.json").unlink()
    session = pi(extension=False)
    assert offered(pi, session) == {}
    [notice] = session.notices()
    assert "`omwatch install`" in notice


@pytest.mark.parametrize(
    ("tool", "op", "arguments"),
    [
        ("memory_search", "memory_search", {"query": "tabs"}),
        ("memory_note", "note_add", {"text": "Prefers tabs"}),
        ("memory_close", "note_close", {"id": "abcd"}),
    ],
)
def test_only_the_declared_arguments_reach_the_daemon(pi, standin, tool, op, arguments):
    pi().tool(tool, **arguments, undeclared=True)
    [request] = standin.sent(op)
    assert arguments.items() < request.items()
    assert "undeclared" not in request


def test_the_choices_are_those_that_a_note_accepts():
    search, note = (TOOLS[name]["inputSchema"]["properties"] for name in ("memory_search", "memory_note"))
    assert note["type"]["enum"] == list(TYPES)
    assert search["type"]["enum"] == [*TYPES, "note"]
    assert note["trust"]["enum"] == list(TRUSTS)

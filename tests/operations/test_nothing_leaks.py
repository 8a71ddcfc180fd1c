"""Every operation and every command, as the agent, with private things planted.

Both lists come from the program itself, and arguments are made up from their types, so a new one is tried too.
"""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import typing
from unittest import mock

import click
import msgspec
import pytest
from mcp import types

from omwatch.cli import omwatch
from omwatch.mcp.tools import DEFINITIONS
from omwatch.model.audience import Audience
from omwatch.operations.core import local, registry
from omwatch.operations.core.dispatch import FREQUENT_READS
from omwatch.operations.core.operation import BaseRequest, Runs
from omwatch.paths import Paths
from tests.support.home import OMWATCH, Home
from tests.support.ledgers import observation
from tests.support.mcp import YES, connected

pytestmark = pytest.mark.slow

TOKEN = "gh" + "p_" + "R7mQ2xV9kL4tB8nW3cY6dF1hJ5sZ0aE2uG7p"
SECRET, SENSITIVE = "quokka", "wombat"
USERS_ALONE = {"project_link", "project_unlink", "restore", "note_edit", "note_reopen"}
ENDLESS = {"run", "--follow", "browse", "--browse"}


class Planted:
    def __init__(self, home):
        self.home, ledger = home, home.ledger()
        source = ledger.say(f"the {SECRET} deal, in full")
        ledger.call("write", path=f"{SECRET}/deal.md", content=f"the {SECRET} deal")
        ledger.call("write", path="deal.md", content="The terms are as they were agreed.")
        (home.project / "deal.md").write_text("The terms are as they were agreed.")
        ledger.append("session_info", name=f"the {SECRET} deal")
        ledger.compact(f"we made the {SECRET} deal", source)
        secret, sharing = observation(f"the {SECRET} deal", [source]), observation("a deal was met", [source])
        ledger.record(secret, sharing)
        reflection = ledger.reflect("a deal takes time", [secret["id"]])
        with_token = ledger.observe(f"the deal bot signs in with {TOKEN}")
        home.json("sync"), home.json("privacy", secret["id"], "public")
        home.json("backup", home.root / "backup")  # from before anything was private
        home.json("privacy", secret["id"], "secret")
        passage = home.found(SECRET, "--kind", "passage")[0]
        private = ["--name", f"{SENSITIVE} ltd", "--evidence", f"{SENSITIVE} said so", "--core"]
        note = home.json("note", "add", f"a deal with {SENSITIVE}", *private, "--privacy", "sensitive")["id"]
        page = home.json("note", "add", "an open deal", "--core")["file"]
        with open(page, "a") as file:
            print(f"- the deal key is {TOKEN} [id:abcdef012345 tag:core]", file=file)
            print(f"- a deal [privacy:secret {SECRET}:x]", file=file)
        plain = home.json("note", "add", "the latest deal, which can be undone", "--global")["id"]
        home.json("guard", "test", f"echo {SECRET} {SENSITIVE} {TOKEN}", "--session", ledger.session_id)
        (home.root / "cases.jsonl").write_text('{"query": "deal", "expect": ["deal"]}')
        (home.root / "export.jsonl").write_text('{"text": "an imported deal"}')
        self.ids = [
            secret["id"],
            note,
            passage,
            sharing["id"],
            reflection,
            with_token,
            "abcdef012345",
            plain,
            ledger.session_id,
        ]
        self.words = ["deal", *self.ids[:2]]
        # For the names whose values a type does not suggest. An `id` gets `ids`, and other text `words`.
        self.by_name = {
            "project": [str(home.project)],
            "store": [],
            "session": [ledger.session_id],
            "session_file": [str(ledger.path)],
            "level": ["public", "secret"],
            "privacy": ["public"],
            "tool": ["recall", "ctx_knowledge"],
            "source": [str(home.root / "export.jsonl")],
            "file": [str(home.root / "cases.jsonl"), "deal.md"],
            **dict.fromkeys(("target", "why"), ("deal.md", "deal.md:1")),
            "prompt": ["what about the deal that we made in full"],
            "since": ["2026-03"],
            "kind": ["passage"],
            "matching": ["deal"],
            "replaces": self.ids[:4],
            "other": [str(home.root)],
            "folder": [str(home.root / "backup")],
        }
        home.start(), home.stop()  # so that there is a log
        self._saved = home.root.with_name("saved")
        shutil.copytree(home.root, self._saved)

    def values(self, name):
        return self.by_name.get(name, self.ids if name == "id" else self.words)

    def restore(self):
        for process in self.home.processes():
            process.kill()
            process.wait()
        self.restore_files()

    def restore_files(self):
        shutil.rmtree(self.home.root)
        shutil.copytree(self._saved, self.home.root)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    root = tmp_path_factory.mktemp("planted").resolve() / "home"
    with (
        tempfile.TemporaryDirectory(prefix="omw-", dir="/tmp") as runtime,
        contextlib.closing(Home(root, runtime)) as home,
    ):
        yield Planted(home)


def leaks(said):
    return [word for word in (SECRET, SENSITIVE, TOKEN) if word in said]


def requests_for(planted, op):
    """The required fields with each of their values, and with each optional field in turn."""
    [schema] = msgspec.json.schema_components([registry.load(op).request_type])[1].values()

    def values(name):
        declared = schema["properties"][name].get("anyOf", [schema["properties"][name]])[0]
        if declared["type"] == "string":
            return declared["enum"] if name == "scope" else planted.values(name)
        return [True] if declared["type"] == "boolean" else []

    bases = [{"project": str(planted.home.project)}]
    for name in schema["required"]:
        bases = [base | {name: value} for base in bases for value in values(name)]
    optional = [name for name in schema["properties"] if name not in schema["required"]]
    extras = [{}, *({name: value} for name in optional for value in values(name))]
    extras += [extra | {"text": "No facts matching"} for extra in extras if "query" in extra]
    extras += [extra | {"confirm": True} for extra in extras if "confirm" in optional]
    return [base | extra for number, base in enumerate(bases) for extra in (extras if number < 2 else [{}])]


@pytest.mark.parametrize(
    "who",
    [{"agent": True, "can_confirm": False}, {"agent": True, "can_confirm": True}, {"in_pi": True}],
    ids=["agent", "agent with a UI", "its shell"],
)
@pytest.mark.parametrize("op", registry.names())
def test_no_operation_gives_anything_away(planted, op, who):
    answered = 0
    with mock.patch.dict(os.environ, planted.home.env, clear=True):
        for fields in requests_for(planted, op):
            planted.restore_files()
            with local.writing(Paths.from_environment(), print) as runtime:
                afterwards = {"op": "search", "query": "deal", "project": fields["project"]}
                replies = [
                    registry.answer(runtime, json.dumps(each | who).encode())
                    for each in ({"op": op, **fields}, afterwards)
                ]
            answered += replies[0]["ok"]
            # What awaits a confirmation is for the user's dialog, and must hold nothing else that is private.
            if who.get("can_confirm") or op == "relay":
                assert leaks(json.dumps([each.pop("confirm", None) for each in replies])) in ([], [SENSITIVE])
            assert leaks(json.dumps(replies)) == [], fields
    if op in USERS_ALONE:
        assert not answered
    else:
        assert answered, f"every {op} was refused, so give `Planted.by_name` values that it takes"


@pytest.mark.parametrize("op", registry.names())
def test_every_operation_takes_its_request_and_an_audience_and_has_a_typed_result(op):
    operation = registry.load(op)
    hints = typing.get_type_hints(operation.handler)
    assert issubclass(hints["request"], BaseRequest)
    assert hints["audience"] is Audience
    assert all(map(typing.is_typeddict, typing.get_args(hints["return"]) or [hints["return"]]))
    assert operation.runs is Runs.ANYWHERE or op not in FREQUENT_READS


def every_command(group=omwatch, words=()):
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        if isinstance(command, click.Group):
            yield from every_command(command, (*words, name))
        else:
            yield pytest.param([*words, name], command, id=" ".join([*words, name]))


def lines_for(planted, command):
    """Its arguments with each of their values, and with each option in turn."""
    bases, options = [[]], []
    for each in command.params:
        if isinstance(each, click.Argument):
            is_free_path = isinstance(each.type, click.Path) and not (each.required or each.type.exists)
            values = [] if is_free_path else planted.values(each.name)
            bases = [[*base, value] for base in bases for value in values] + (
                bases if not each.required else []
            )
        elif each.is_flag:
            options.append([each.opts[-1]])
        elif each.name in planted.by_name:
            options += [[each.opts[-1], value] for value in planted.values(each.name)]
    # Options are tried with the first two ids, which are the private ones, and with no argument if that is allowed.
    telling = [base for base in bases if not base or base[0] in planted.ids[:2]] or bases[:1]
    return [[*base, "--json"] for base in bases] + [
        base + option for base in telling for option in [[], *options] if option != ["--json"]
    ]


def printed_by(home, words):
    with mock.patch.dict(home.env, PI_SESSION_ID="s"):
        if ENDLESS.isdisjoint(words):
            done = home.run(*words, input="n\n")
            return done.stdout + done.stderr
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([OMWATCH, *words], cwd=home.project, env=home.env, **pipes) as process:
            first = os.read(process.stdout.fileno(), 1 << 16)
            process.terminate()
            return (first + process.communicate(b"n\n", 120)[0]).decode()


@pytest.mark.parametrize(("words", "command"), list(every_command()))
def test_no_command_gives_anything_away(planted, words, command):
    for arguments in lines_for(planted, command):
        planted.restore()
        said = printed_by(planted.home, words + arguments)
        assert leaks(said) == [], arguments
        assert "Traceback" not in said, arguments


def calls_for(planted, schema):
    """The required arguments with each of their values, and with each optional one in turn."""

    def values(name):
        declared = schema["properties"][name]
        by_type = {"boolean": [True], "integer": [20], "array": [planted.words]}
        return declared.get("enum") or by_type.get(declared["type"]) or planted.values(name)

    bases = [{name: each} for name in schema["required"] for each in values(name)] or [{}, {"query": "deal"}]
    extras = [{name: each} for name in schema["properties"] for each in values(name)]
    return bases + [base | extra for base in bases[:2] for extra in extras]


@pytest.mark.parametrize("can_ask", [False, True], ids=["no elicitation", "the user declines"])
@pytest.mark.parametrize("tool", DEFINITIONS)
def test_no_mcp_tool_gives_anything_away(planted, tool, can_ask):
    planted.restore()
    calls, answered = calls_for(planted, DEFINITIONS[tool]["inputSchema"]), 0
    answers = [types.ElicitResult(action="decline")] * 2 * len(calls) if can_ask else None
    with connected(planted.home, cwd="/", roots=[planted.home.project], answers=answers) as server:
        for arguments in calls:
            planted.restore_files()
            results = [
                server.result(tool, arguments),
                server.result("memory_search", {"query": "deal", "limit": 20}),
            ]
            answered += not results[0].is_error
            assert leaks(str(results)) == [], arguments
    assert answered and leaks(str(server.questions)) == [SENSITIVE] * can_ask


def test_a_yes_through_mcp_shows_what_is_sensitive_and_no_more(planted):
    planted.restore()
    with connected(planted.home, answers=[YES]) as server:
        assert leaks(server.search("deal", limit=20)) == [SENSITIVE]


def test_the_owner_does_see_what_is_planted_but_never_the_token(planted):
    planted.restore()
    commands = (
        ["search", "deal"],
        ["note", "list"],
        ["note", "show"],
        ["note", "export"],
        ["guard", "audit"],
    )
    for command in commands:
        said = planted.home.run(*command, "--json").stdout
        assert SENSITIVE in said, command
        assert TOKEN not in said, command
    assert planted.home.json("restore", *planted.by_name["folder"])["added"]["levels"] == 0
    assert SECRET in planted.home.run("forget", planted.ids[0], input="n").stdout

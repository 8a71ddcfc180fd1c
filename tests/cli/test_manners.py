import os
import re
import shlex
import subprocess

import click
import pytest

from omwatch import __version__
from omwatch.cli import omwatch
from tests.support.home import OMWATCH
from tests.support.terminal import on_terminal


def commands(group=omwatch):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


@pytest.mark.parametrize("command", list(commands()), ids=lambda command: command.name)
def test_every_command_takes_json_and_has_examples(command, monkeypatch):
    # The files that the examples name are made up.
    monkeypatch.setattr(click.Path, "convert", lambda _self, value, *_: value)
    flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
    assert "--json" in flags
    examples = command.get_help(click.Context(command)).partition("Examples:")[2].strip().splitlines()
    assert examples
    for example in examples:
        without_variables = re.sub(r"^\s*(\w+=\S+ )*", "", example)
        program, *words = shlex.split(re.split(r" (?:\||<|>>?) ", without_variables)[0])
        named = omwatch
        while isinstance(named, click.Group) and words:
            named = named.get_command(click.Context(named), words.pop(0))
        assert program == "omwatch", example
        assert named == command, example
        # Parsing alone would not do, since `search` takes an unknown option for a part of the query.
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags, example
        command.make_context(command.name, words)


def test_version_and_a_mistyped_command(home):
    assert home.run("--version").stdout == f"omwatch {__version__}\n"
    done = home.run("stauts")
    assert done.returncode == 2
    assert "Did you mean 'status'?" in done.stderr


def test_the_shell_completes_commands_and_flags(home):
    def complete(line):
        words = {"_OMWATCH_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return subprocess.run([OMWATCH], env=home.env | words, capture_output=True, text=True).stdout.split()

    assert complete("omwatch doc") == ["plain,doctor"]
    assert complete("omwatch sync --re") == ["plain,--rescan"]


def test_colour_is_for_terminals_without_no_color(home):
    assert "\x1b[" in on_terminal(home, "status")
    assert "\x1b" not in on_terminal(home, "status", NO_COLOR="1") + home.run("status").stdout


@pytest.mark.parametrize("command", ["status", "doctor"])
@pytest.mark.parametrize("columns", [30, 60])
def test_a_narrow_terminal_gets_wrapped_lines(home, command, columns):
    home.start()
    lines = on_terminal(home, command, columns=columns, NO_COLOR="1").splitlines()
    assert len(lines) > 3
    assert max(map(len, lines)) <= columns


@pytest.mark.parametrize("arguments", [["status"], ["rule"], ["doctor", "--json"], ["demo"]])
def test_a_closed_pipe_ends_it_quietly(home, arguments):
    readable, writable = os.pipe()
    os.close(readable)
    done = subprocess.run(
        [OMWATCH, *arguments], env=home.env, stdout=writable, stderr=subprocess.PIPE, timeout=120
    )
    os.close(writable)
    assert done.stderr == b""


def test_an_error_under_json_leaves_stdout_parseable(home):
    assert home.json("recall", "abc", code=1)["error"]["code"] == "not_found"


def test_logs_follows_what_the_daemon_does(home):
    home.start()
    with subprocess.Popen([OMWATCH, "logs", "-f"], env=home.env, stdout=subprocess.PIPE, text=True) as logs:
        try:
            assert "is archiving to" in logs.stdout.readline()
            home.ledger().observe("fact")
            assert any("Archived 1 record" in line for line in logs.stdout)
        finally:
            logs.terminate()

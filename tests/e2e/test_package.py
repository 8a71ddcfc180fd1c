"""`pi install` is the whole install. These build real environments, from the package index that pip is set up for."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from omwatch import __version__
from tests.support.chats import ClaudeChat
from tests.support.checkouts import git
from tests.support.pi import PI, ROOT, find_node
from tests.support.waiting import until

pytestmark = pytest.mark.timeout(900)

URL = "https://code.invalid/acme/omwatch"
FACT = "Invoices are numbered by the quokka service"
INDEX_SETTINGS = re.compile(r"(PIP|UV)_\w+|SSL_CERT_\w+|REQUESTS_CA_BUNDLE|(HTTPS?|NO)_PROXY", re.IGNORECASE)
SET_UP = 600


@pytest.fixture
def package(home, pi):
    """The checkout as it is now, in a home with a Python and no omwatch, which has one earlier session."""
    copy = home.root / "omwatch package"
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().splitlines()]
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", "tests", *ignored))
    (home.bin / "python3").symlink_to(os.path.realpath(sys.executable))
    home.env |= {name: value for name, value in os.environ.items() if INDEX_SETTINGS.fullmatch(name)}
    home.ledger().chat(FACT)
    return copy


@pytest.fixture
def uv(home):
    (home.bin / "uv").symlink_to(Path(sys.executable).with_name("uv"))


def manage(home, *arguments):
    """`pi install` and its like."""
    env = home.env | {
        "PATH": f"{os.path.dirname(find_node())}:{home.env['PATH']}",
        "npm_config_offline": "true",
    }
    done = subprocess.run(
        [find_node(), PI, *arguments], cwd=home.project, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def troubles(session):
    return [notice for notice in session.notices() if not notice.startswith("omwatch: ready.")]


def answers(session):
    def search():
        assert len(troubles(session)) <= 1, session.notices()
        return FACT in session.tool("memory_search", query="invoices numbered")

    return until(search, SET_UP)


def running(home, words):
    found = []
    for each in home.processes():
        with contextlib.suppress(psutil.Error):
            found += [each.pid] * (words in f"{' '.join(each.cmdline())}\n")
    return found


def daemons(home):
    return running(home, " omwatch run\n")


def type_in_a_shell(home, command):
    return subprocess.run(
        ["sh", "-c", command], cwd=home.project, env=home.env, capture_output=True, text=True
    )


def test_it_installs_from_git_follows_an_update_and_leaves_once_removed(home, pi, package, uv):
    git(home, package, "init"), git(home, package, "add", "."), git(home, package, "commit", "-m", "First")
    git(home, package, "config", "--global", f"url.{package.as_uri()}.insteadOf", URL)
    ClaudeChat(home).exchange("Hello there.")
    manage(home, "install", URL)
    assert list(home.agent.glob("git/**/node_modules/**/package.json")) == []
    session = pi(extension=False)
    assert "omwatch is being set up" in session.tool("memory_search", query="invoices")
    answers(session)
    until(lambda: len(session.notices()) == 2, SET_UP)
    notice, welcome = session.notices()
    assert re.match(r"omwatch: ready. It has read [12] sessions?( so far)?\.", welcome)
    assert re.findall(r"^- (\w+):", welcome, re.MULTILINE) == ["claude", "context"]
    assert session.questions() == []
    assert "~/.pi/agent/omwatch" in notice
    assert "keep the conversation of every session" in notice
    assert "uv = " in (home.agent / "omwatch/current/pyvenv.cfg").read_text()

    assert (
        type_in_a_shell(
            home, "~/.pi/agent/omwatch/omwatch install --no-service --with guard,codex"
        ).returncode
        == 0
    )
    version = package / "omwatch/__init__.py"
    version.write_text(re.sub(r'__version__ = ".*"', '__version__ = "99.0"', version.read_text()))
    git(home, package, "commit", "-am", "Second")
    manage(home, "update", "--extensions")
    session = pi(extension=False)
    until(lambda: home.endpoint().get("version") == "99.0", SET_UP)
    answers(session)
    installed = json.loads((home.agent / "extensions/omwatch/install.json").read_text())
    assert session.notices() == []
    assert len(daemons(home)) == 1
    assert installed["parts"] == ["codex", "guard", "tools"]

    manage(home, "remove", URL)
    until(lambda: not daemons(home), 120)
    assert (home.agent / "omwatch").exists() is False
    assert len(home.found("invoices")) == 1

    manage(home, "install", URL)
    answers(pi(extension=False))
    assert (
        json.loads((home.agent / "extensions/omwatch/install.json").read_text())["parts"]
        == installed["parts"]
    )


def test_pip_installs_an_update_and_a_hook_cleans_up_after_a_stop_and_a_removal(home, pi, package):
    package = package.rename(
        package.with_name("omwatch-main")
    )  # pip caches a wheel of what looks like a version
    manage(home, "install", package)
    answers(pi(extension=False))
    until(lambda: not running(home, "/bootstrap.py "), SET_UP)
    version = package / "omwatch/__init__.py"
    version.write_text(re.sub(r'__version__ = ".*"', '__version__ = "99.0"', version.read_text()))
    pi(extension=False)
    until(lambda: home.endpoint().get("version") == "99.0" and not running(home, "/bootstrap.py "), SET_UP)

    type_in_a_shell(home, "~/.pi/agent/omwatch/omwatch stop")
    manage(home, "remove", package)
    home.ledger().chat("Said after the removal")
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(home.project)})
    assert (
        type_in_a_shell(
            home, f"echo '{event}' | ~/.pi/agent/omwatch/omwatch hook claude --deadline 60"
        ).stdout
        == ""
    )
    until(lambda: not (home.agent / "omwatch").exists() and not daemons(home), 120)
    assert b"after the removal" not in home.stored_bytes()


def test_an_update_that_does_not_load_leaves_what_worked(home, pi, package, uv):
    manage(home, "install", package)
    answers(pi(extension=False))
    before = until(lambda: daemons(home))
    with (package / "omwatch/serve.py").open("a") as file:
        file.write("import no_such_library\n")
    session = pi(extension=False)
    until(lambda: any("the update did not finish" in each for each in session.notices()), SET_UP)
    assert answers(session) is True
    assert daemons(home) == before


def test_two_pis_after_a_kill_end_with_one_daemon_whose_advice_works(home, pi, package):
    manage(home, "install", package)
    killed = pi(extension=False)
    until(lambda: list(home.agent.glob("omwatch/env-*/bin/pip")), SET_UP)
    [bootstrap] = running(home, "/bootstrap.py ")
    os.killpg(bootstrap, 9)
    until(lambda: "/reload tries again. It was interrupted." in killed.notices()[-1])
    sessions = [pi(extension=False), pi(extension=False)]
    assert all(map(answers, sessions))
    until(lambda: len(daemons(home)) == len(list(home.agent.glob("omwatch/env-*"))) == 1, SET_UP)

    type_in_a_shell(home, "~/.pi/agent/omwatch/omwatch stop")
    sessions[0].command("/omwatch")
    for said in (
        sessions[0].notices()[-1],
        type_in_a_shell(home, "~/.pi/agent/omwatch/omwatch status").stdout,
    ):
        assert re.findall("`(.*?)`", said) == ["~/.pi/agent/omwatch/omwatch start"]
    assert type_in_a_shell(home, "~/.pi/agent/omwatch/omwatch start").returncode == 0
    checks = json.loads(type_in_a_shell(home, "~/.pi/agent/omwatch/omwatch doctor --json").stdout)["checks"]
    assert [each for each in checks if each["result"] == "fail"] == []

    home.json("install", "--no-service")
    assert_one_of_each(home, pi)


def assert_one_of_each(home, pi):
    session = pi(extension=False)
    answers(session)
    names = [each["name"] for each in session.call("get_commands")["commands"]]
    assert names.count("omwatch") == 1
    assert session.notices() == []
    assert (home.agent / "omwatch").exists() is False
    assert len(daemons(home)) == 1
    assert home.endpoint()["package"] == str(ROOT / "omwatch")


def test_it_stands_down_where_omwatch_is_installed(home, pi, package):
    home.json("install", "--no-service")
    manage(home, "install", package)
    assert_one_of_each(home, pi)


def assert_one_warning(home, pi, package, words):
    manage(home, "install", package)
    session = pi(extension=False)
    until(lambda: any("did not finish" in each for each in session.notices()), SET_UP)
    assert words in session.tool("memory_search", query="invoices")
    [warning] = [each for each in session.notices() if "installing its Python" not in each]
    assert words in warning
    assert list(home.agent.glob("omwatch/env-*")) == []
    assert daemons(home) == []


def test_without_a_python_that_will_do(home, pi, package):
    (home.bin / "python3").unlink()
    (home.bin / "python3").write_text("#!/bin/sh\nexit 1\n")
    (home.bin / "python3").chmod(0o755)
    home.env["PATH"] = str(home.bin)
    assert_one_warning(home, pi, package, "needs Python 3.11 or newer")


@pytest.mark.parametrize("with_uv", [False, True], ids=["pip", "uv"])
def test_without_a_network(home, pi, package, request, with_uv):
    if with_uv:
        request.getfixturevalue("uv")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{closed.getsockname()[1]}/simple"
        home.env = {name: value for name, value in home.env.items() if not INDEX_SETTINGS.fullmatch(name)}
        home.env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index, "UV_DEFAULT_INDEX": index}
        assert_one_warning(home, pi, package, "Check the network")


def test_on_a_full_disk(home, pi, package):
    (home.bin / "uv").write_text("#!/bin/sh\nexec /usr/bin/env printf x >/dev/full\n")
    (home.bin / "uv").chmod(0o755)
    assert_one_warning(home, pi, package, "The disk is full")


def test_a_pi_that_only_prints_says_what_is_kept_and_the_next_says_why_that_failed(home, pi, package):
    gate = home.root / "gate"
    os.mkfifo(gate)
    (home.bin / "uv").write_text(f"#!/bin/sh\ncat '{gate}'\nexit 1\n")
    (home.bin / "uv").chmod(0o755)
    manage(home, "install", package)
    assert "It will keep the conversation" in pi.print("hello", extension=False).stderr
    gate.write_text("No space left on device")
    until((home.agent / "omwatch/failure.json").exists)
    assert "The disk is full" in pi.print("hello", extension=False).stderr


def test_it_says_when_an_older_copy_stays_in_use(home, pi, package):
    home.json("install", "--no-service")
    (package / "package.json").write_text(
        (package / "package.json").read_text().replace(__version__, "10.0.0")
    )
    manage(home, "install", package)
    assert any("stays in use" in each for each in pi(extension=False).notices())

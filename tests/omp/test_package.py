"""`omp install` is the whole install. These build real environments, as the tests of `pi install` do."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.e2e.test_package import FACT, SET_UP, URL, answers, daemons, manage, package, type_in_a_shell
from tests.support.checkouts import git
from tests.support.home import OMWATCH
from tests.support.waiting import until

__all__ = ["package"]

pytestmark = pytest.mark.timeout(900)

OWN = "~/.pi/agent/omwatch/omwatch"


@pytest.fixture
def uv(home, package):
    """Oh-My-Pi has a proxy that passes nothing on. This has the home's own environment, and so reaches the index."""
    variables = [f"{name}={value}" for name, value in home.env.items()]
    command = shlex.join(["env", "-i", *variables, str(Path(sys.executable).with_name("uv"))])
    (home.bin / "uv").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (home.bin / "uv").chmod(0o755)


def assert_one_is_active(home, omp):
    """A second extension would add the core notes again."""
    session = omp()
    until(lambda: FACT in session.tool("memory_search", query="invoices numbered"), SET_UP)
    assert json.dumps(omp.model.requests[-1]).count("<core_notes>") == 1
    assert len(daemons(home)) == 1
    assert list(home.root.rglob("evidence.sqlite")) == [home.archive]
    return session


def assert_only_tells_of_context(session):
    [notice] = session.notices()
    assert notice.startswith("omwatch: added 1 core note")


def test_it_installs_from_git_follows_an_update_and_leaves_once_removed(home, omp, package, uv):
    git(home, package, "init"), git(home, package, "add", "."), git(home, package, "commit", "-m", "First")
    git(home, package, "config", "--global", f"url.{package.as_uri()}.insteadOf", f"{URL}.git")
    omp.run("install", f"git+{URL}.git")
    answers(omp())
    type_in_a_shell(home, f"{OWN} note add --core 'Prefers tabs'").check_returncode()
    type_in_a_shell(home, f"{OWN} install --no-service --with omp,context").check_returncode()
    assert_one_is_active(home, omp)

    version = package / "omwatch/__init__.py"
    version.write_text(re.sub(r'__version__ = ".*"', '__version__ = "9.9.9"', version.read_text()))
    git(home, package, "commit", "-am", "Second")
    omp.run("install", f"git+{URL}.git")
    omp()
    until(lambda: home.endpoint().get("version") == "9.9.9", SET_UP)
    assert json.loads((omp.agent / "extensions/omwatch/install.json").read_text())["version"] == "9.9.9"
    assert_only_tells_of_context(assert_one_is_active(home, omp))

    omp.run("plugin", "uninstall", "omwatch")
    until(lambda: not daemons(home), 120)
    left = [each for each in (home.agent / "omwatch", omp.agent / "extensions/omwatch") if each.exists()]
    assert left == []
    assert len(home.found("invoices")) == 1


def test_from_a_path_in_a_profile_it_shares_pis_daemon_until_neither_has_it(home, omp, pi, package, uv):
    omp.configure(home.root / ".omp/profiles/work/agent")
    profile = {"OMP_PROFILE": "work"}
    omp.run("install", package, env=profile)
    session = omp(env=profile)
    answers(session)
    assert FACT in session.tool("bash", command=f"{OMWATCH} search invoices")
    [daemon] = daemons(home)
    assert json.loads((home.agent / "omwatch/packages.json").read_text())[str(package)]["was_listed"]

    manage(home, "install", package)
    answers(pi(extension=False))
    manage(home, "remove", package)
    assert daemons(home) == [daemon]
    assert list(home.root.rglob("evidence.sqlite")) == [home.archive]
    omp.run("plugin", "uninstall", "omwatch", env=profile)
    until(lambda: not daemons(home), 120)
    assert not (home.agent / "omwatch").exists()


@pytest.mark.parametrize("parts", ["context", "context,omp"])
def test_where_omwatch_is_installed_it_builds_nothing(home, omp, package, parts):
    home.json("install", "--no-service", "--with", parts)
    home.json("note", "add", "--core", "Prefers tabs")
    home.json("start")
    omp.run("install", package)
    assert_only_tells_of_context(assert_one_is_active(home, omp))
    assert not (home.agent / "omwatch").exists()

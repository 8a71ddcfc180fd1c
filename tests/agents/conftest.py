import contextlib

import pytest

from tests.agents.drivers import Claude, Codex, Gemini, OpenCode
from tests.e2e.conftest import pi

__all__ = ["pi"]


def _driving(driver, home):
    if driver.installed() is None:
        pytest.skip(f"{driver.__name__} is not installed. `make test` installs it.")
    with contextlib.closing(driver(home)) as agent:
        yield agent


@pytest.fixture
def claude(home):
    yield from _driving(Claude, home)


@pytest.fixture
def codex(home):
    yield from _driving(Codex, home)


@pytest.fixture
def opencode(home):
    yield from _driving(OpenCode, home)


@pytest.fixture
def gemini(home):
    yield from _driving(Gemini, home)

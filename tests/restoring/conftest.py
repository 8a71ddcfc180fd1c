import contextlib
import itertools
import tempfile

import pytest

from tests.support.home import Home


@pytest.fixture
def machine(home):
    """Makes another home, which has the project at the same path."""
    numbers = itertools.count(1)
    with contextlib.ExitStack() as stack:

        def make():
            runtime = stack.enter_context(tempfile.TemporaryDirectory(prefix="omw-", dir="/tmp"))
            made = Home(home.root.with_name(f"machine-{next(numbers)}"), runtime)
            made.project = home.project
            return stack.enter_context(contextlib.closing(made))

        yield make


@pytest.fixture
def other(machine):
    return machine()


@pytest.fixture
def backed_up(tmp_path):
    """Catches a home up, and returns a new backup of it."""
    numbers = itertools.count(1)

    def back_up(home):
        folder = tmp_path / f"backup {next(numbers)}"
        home.json("sync"), home.json("backup", folder)
        return folder

    return back_up

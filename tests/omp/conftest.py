import contextlib
import os

import pytest

from tests.e2e.conftest import pi
from tests.omp.driver import Launcher

__all__ = ["pi"]

# Not a skip, which in CI is a failure: only `make omp` installs Oh-My-Pi.
collect_ignore_glob = [] if os.environ.get("OMWATCH_TEST_OMP") else ["test_*.py"]


@pytest.fixture
def omp(home):
    """Call it to start real Oh-My-Pi in the scratch home."""
    with contextlib.closing(Launcher(home)) as launcher:
        yield launcher

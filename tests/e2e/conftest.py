import contextlib
import os

import pytest

from tests.e2e.standin import StandIn
from tests.support.pi import PI, Launcher, find_node

# Not a skip, which in CI is a failure: `make test` cannot install that extension.
collect_ignore = [] if os.environ.get("OMWATCH_TEST_OM") else ["test_real_om.py"]


@pytest.fixture
def pi(home):
    """Call it to start real Pi in the scratch home."""
    if find_node() is None:
        pytest.skip("Pi needs Node 22.19 or newer. Install that or micromamba, then run `make test`.")
    if not PI.exists():
        pytest.skip("Pi is not installed. `make test` installs it.")
    with contextlib.closing(Launcher(home)) as launcher:
        yield launcher


@pytest.fixture
def standin(home):
    with contextlib.closing(StandIn(home)) as server:
        server.announce(home.agent)
        yield server

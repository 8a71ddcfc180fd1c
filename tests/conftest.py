import contextlib
import os
import signal
import tempfile

import pytest

from tests.support.archive import Archive
from tests.support.forking import ForkServer
from tests.support.home import Home
from tests.support.ledgers import observation, start_the_day

# In Oh-My-Pi's shell this names the real archive, and would outrank the agent directory that a test sets.
os.environ.pop("OMWATCH_AGENT_DIR", None)
# A script's background job starts with Ctrl-C ignored, and every process that a test starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    with contextlib.closing(ForkServer()) as Home.fork_server:
        yield


@pytest.fixture(scope="module", autouse=True)
def same_day():
    start_the_day()


@pytest.fixture
def home(tmp_path):
    # pytest's own folders can be too long for a socket path.
    with tempfile.TemporaryDirectory(prefix="omw-", dir="/tmp") as runtime:
        home = Home(tmp_path.resolve() / "home", runtime)
        yield home
        home.close()


@pytest.fixture
def archive(tmp_path):
    archive = Archive(tmp_path.resolve())
    yield archive
    archive.db.close()


@pytest.fixture
def story(home):
    """A memory to forget, one that shares its evidence, a reflection that rests on it, and a bystander."""
    ledger = home.ledger()
    shared, own = ledger.say("zebrafish evidence " * 2000), ledger.say("harmless")
    doomed, sharing = (
        observation("the quokka memory", [shared]),
        observation("shares a source", [shared, own]),
    )
    ledger.record(doomed, sharing)
    reflection = ledger.reflect("rests on it", [doomed["id"]])
    return ledger, doomed["id"], [sharing["id"], reflection, ledger.observe("unrelated")]


def pytest_collection_modifyitems(items):
    """`make quick` leaves out what starts omwatch or Pi as a process, and the long tests of the promises."""
    for item in items:
        if "home" in item.fixturenames or item.path.parent.name in ("e2e", "trust"):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failed one, since it means that a real part is missing."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr[-1]}"
    return report

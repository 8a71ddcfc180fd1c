import os
import tempfile

import pytest

from tests.support.archive import Archive
from tests.support.home import Home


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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failed one, since it means that a real part is missing."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr[-1]}"
    return report

import pytest

pytest.register_assert_rewrite("tests.release.scenario")

from tests.e2e.conftest import pi  # noqa: E402, F401
from tests.release.home import scratch_home  # noqa: E402
from tests.release.releases import RELEASES  # noqa: E402


@pytest.fixture(params=RELEASES, ids=lambda release: release.version)
def release(request):
    return request.param


@pytest.fixture
def home():
    with scratch_home() as home:
        yield home

import pytest


@pytest.fixture
def home(home):
    home.install_lean_ctx()
    return home

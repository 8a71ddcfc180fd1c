from tests.e2e.conftest import pi

__all__ = ["pi"]

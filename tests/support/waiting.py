"""Waiting on a condition instead of on the clock."""

import time


def until(condition, timeout=30.0):
    """Return the first truthy value of `condition()`, or fail when `timeout` runs out."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(0.02)
    return value

"""Waiting on a condition instead of on the clock."""

import time


def until(condition, timeout=30.0):
    """Return the first truthy value of `condition()`, or fail when `timeout` runs out."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < timeout, f"still false after {timeout} s: {condition}"
        time.sleep(min(0.003 + waited / 5, 0.03))  # Most conditions come true within milliseconds.
    return value

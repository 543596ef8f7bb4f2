"""Waiting for a condition that another process makes true."""

import time

TIMEOUT_SECONDS = 90


def wait_until(condition):
    """Return the first true value of `condition()`. Fail after `TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {condition}"
        time.sleep(0.05)
    return value

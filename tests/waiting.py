"""Waiting for another process."""

import time


def eventually(check, seconds=120):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result

"""What the benchmarks of a running Sterling share."""

import time
from pathlib import Path

import psutil


def timed(call, *args, **options):
    """The call's result, and its seconds."""
    began = time.perf_counter()
    return call(*args, **options), time.perf_counter() - began


def until(check, pause=0.05):
    while not (result := check()):
        time.sleep(pause)
    return result


def peak_megabytes(stack, service):
    """The most memory that any living process of the service has held. Linux only."""
    peaks = []
    for process in (first := psutil.Process(stack.children[service].pid), *first.children(recursive=True)):
        try:
            peaks += Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[:1]
        except (FileNotFoundError, ProcessLookupError):  # it has just ended
            continue
    return max(map(int, peaks)) / 1024

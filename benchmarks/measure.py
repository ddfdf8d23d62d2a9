"""Time and memory. It imports only the standard library, since the peers' processes load it too."""

from pathlib import Path
from time import perf_counter


def timed(work, *arguments, **options):
    """The result of a call, and its seconds."""
    start = perf_counter()
    result = work(*arguments, **options)
    return result, perf_counter() - start


def seconds(work, *arguments, rounds=1, **options):
    """The least time of so many calls."""
    return min(timed(work, *arguments, **options)[1] for _ in range(rounds))


def megabytes(field):
    """This process's memory: "VmRSS" is its size and "VmHWM" its peak. NaN outside Linux."""
    status = Path("/proc/self/status")
    if not status.exists():
        return float("nan")
    return int(status.read_text().split(f"{field}:")[1].split()[0]) / 1024

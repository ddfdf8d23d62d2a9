"""Runs what could crash, hang or exhaust a process in an interpreter of its own."""

import subprocess
import sys
import textwrap

import pytest

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and Linux's limits")

# Loads only NumPy and the core. The search is large enough to start threads.
SEARCH = """
import numpy as np

def search(**settings):
    from survtree.split import best_sum_of_squares_split
    X = np.random.default_rng(0).random((20_000, 8))
    return best_sum_of_squares_split(X, X[:, 5], **settings).feature
"""

# Afterwards the process may grow by only so many megabytes.
LIMIT_MEMORY = """
import resource

def limit_memory(megabytes):
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    most = resource.getrlimit(resource.RLIMIT_AS)[1]
    limit = most if megabytes is None else used + int(megabytes * 2**20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, most))
"""


def run_script(*parts):
    script = "\n".join(map(textwrap.dedent, parts))
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=600, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()

"""Work for the tests of batches. Each new worker process imports this, so it stays light."""

import os
import signal

import numpy as np


def draw_means(items, job, values, nothing):
    assert nothing is None
    return [np.random.default_rng(item).choice(values, 100).mean() for item in items]


def whereabouts(items, job):
    return os.getpid(), job.threads


def die_once(marker, first_item, work, items, *arguments):
    """Does the work, but the first worker to reach `first_item` ends its own process."""
    if items.start >= first_item:
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            pass
        else:
            os.kill(os.getpid(), signal.SIGKILL)
    return work(items, *arguments)


class Arrivals:
    """Data that writes down each process that unpacks it."""

    def __init__(self, path):
        self.path = path

    def __setstate__(self, state):
        self.__dict__.update(state)
        with open(self.path, "a") as file:
            file.write(f"{os.getpid()}\n")

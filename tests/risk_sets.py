"""Risk sets and hazards from their definitions, on which the slow twins of the kernels build."""

import numpy as np


def entry_of(y):
    return y["entry"] if "entry" in y.dtype.names else np.full(len(y), -np.inf)


def event_times(y):
    return np.unique(y["time"][y["event"]])


def at_risk(y, times):
    """A mask of the rows, or one such mask for each of several times."""
    times = np.expand_dims(times, -1)
    return (entry_of(y) < times) & (times <= y["time"])


def fails_at(y, times):
    return y["event"] & (y["time"] == np.expand_dims(times, -1))


def counts(y, weights, times):
    """The weight of events, and the weight at risk, at each time."""
    return fails_at(y, times) @ weights, at_risk(y, times) @ weights


def hazard(y, weights, times):
    events, exposed = counts(y, weights, times)
    return np.divide(events, exposed, out=np.zeros(len(times)), where=exposed > 0)


def nelson_aalen(y, weights):
    """The cumulative hazard over each row's own follow-up."""
    times = event_times(y)
    return hazard(y, weights, times) @ at_risk(y, times)

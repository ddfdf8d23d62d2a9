"""Impurities, slowly and from their formulas."""

import numpy as np
from scipy.special import xlogy

from tests.risk_sets import entry_of, event_times, hazard, nelson_aalen


def falls(impurity, n_rows):
    """From the impurity of a mask of rows, the statistics that `best_split` takes."""
    whole = impurity(np.ones(n_rows, bool))

    def statistics(masks):
        gains = np.array([whole - impurity(left) - impurity(~left) for left in masks], float)
        return np.where(gains > 1e-9, gains, 0)

    return statistics


def classes(codes, w, criterion):
    def impurity(rows):
        p = np.bincount(codes[rows], w[rows]) / w[rows].sum()
        return w[rows].sum() * (1 - p @ p if criterion == "gini" else -xlogy(p, p).sum())

    return impurity


def poisson(counts, exposure, w):
    def deviance(rows):
        c, t = counts[rows], exposure[rows]
        expected = t * (w[rows] @ c) / (w[rows] @ t) if t.any() else t
        return 2 * w[rows] @ (xlogy(c, c) - xlogy(c, expected) - c + expected)

    return deviance


def deviance(y, w):
    return poisson(1.0 * y["event"], nelson_aalen(y, w), w)


def exponential(y, w):
    """Twice Davis and Anderson's negative log-likelihood."""
    exposure = y["time"] - np.maximum(entry_of(y), 0)

    def impurity(rows):
        events = w[rows] @ y["event"][rows]
        return 2 * (events - xlogy(events, events / (w[rows] @ exposure[rows])))

    return impurity


def wasserstein(y, w):
    def impurity(rows):
        times = event_times(y[rows])
        survival = np.cumprod(np.append(1, 1 - hazard(y[rows], w[rows], times)))
        masses, times = -np.diff(survival, append=0), np.append(times, y["time"][rows].max())
        return w[rows].sum() * np.sqrt(masses @ (times - masses @ times) ** 2)

    return impurity


def zhang(y, w, normalization="adaptive", impurity_weights=(1, 2)):
    def impurity(rows):
        t, own = y["time"][rows], w[rows]
        squares = own @ (t - np.average(t, weights=own)) ** 2
        if normalization == "adaptive":
            spread = own.sum() * squares / (own @ t**2)
        else:
            spread = w.sum() * squares / (w @ y["time"] ** 2)
        censoring = classes(1 * y["event"], w, "entropy")(rows)
        return np.dot(impurity_weights, [spread, censoring])

    return impurity

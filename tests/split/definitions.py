"""Split statistics and the best split, by brute force from their definitions."""

from itertools import combinations

import numpy as np

from tests.risk_sets import at_risk, fails_at

POWERS = {
    "logrank": [(0, 0, 0)],
    "gehan": [(1, 0, 0)],
    "tarone-ware": [(0.5, 0, 0)],
    "peto-prentice": [(0, 1, 0)],
    (0.5, 2): [(0, 0.5, 2)],
    "max-combo": [(0, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1, 1)],
}


def logrank(y, weights=None, test="logrank"):
    """A function from masks of left rows (splits by rows) to their statistics."""
    w = np.ones(len(y)) if weights is None else weights
    times = np.unique(y["time"][y["event"] & (w > 0)])
    exposed, dying = (w * at_risk(y, times)).T, (w * fails_at(y, times)).T
    n, d = exposed.sum(axis=0), dying.sum(axis=0)
    survivors = (exposed - dying).sum(axis=0)
    correction = np.where(
        n > 1, np.minimum(1, survivors / np.where(n > 1, n - 1, 1)), survivors > 0
    )
    before = np.cumprod(np.append(1, survivors / n))[:-1]

    def statistics(left):
        n_left, n_right, d_left = left @ exposed, ~left @ exposed, left @ dying
        largest = np.zeros(len(left))
        for power, rho, gamma in POWERS[test]:
            g = n**power * before**rho * (1 - before) ** gamma
            if "entry" in y.dtype.names:
                g = np.where(before**rho < 1e-5, 0, g)
            u = (d_left - n_left * d / n) @ g
            v = (n_left * n_right) @ (g**2 * correction * d / n**2)
            largest = np.maximum(largest, np.where(v > 0, u**2 / np.where(v > 0, v, 1), 0))
        return largest

    return statistics


def sum_of_squares(y, weights=None):
    y = y - y[0]
    w = np.ones(len(y)) if weights is None else weights

    def within(rows):
        return w[rows] @ (y[rows] - np.average(y[rows], weights=w[rows])) ** 2

    total = within(np.ones(len(y), bool))
    return lambda left: np.array([total - within(rows) - within(~rows) for rows in left], float)


def divisions(x, categorical=False):
    """Masks of the left rows of every split of one column, in the order that breaks ties."""
    missing, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if categorical:
        subsets = (s for k in range(1, len(values) + 1) for s in combinations(values, k))
        masks = [np.isin(x, subset) for subset in subsets]
    else:
        masks = [x <= value for value in values]
        if missing.any():
            masks += [(x <= value) | missing for value in values]
    return np.array([mask for mask in masks if not mask.all()], bool).reshape(-1, len(x))


def best_split(X, statistics, min_rows=1, event=None, min_events=0, categorical=()):
    """The feature, left rows and statistic of the best split, or None."""
    found = []
    for feature, x in enumerate(X.T):
        masks = divisions(x, feature in categorical)
        for side in (True, False):
            masks = masks[(masks == side).sum(axis=1) >= min_rows]
            if min_events:
                masks = masks[((masks == side) & event).sum(axis=1) >= min_events]
        found += [(feature, *split) for split in zip(masks, statistics(masks), strict=True)]
    largest = max((statistic for *_, statistic in found), default=0)
    if largest < 1e-15:
        return None
    return next(split for split in found if split[2] >= largest * (1 - 1e-10))

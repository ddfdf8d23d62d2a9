"""GUIDE's tests and cuts, slowly and from their definitions."""

import numpy as np
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab


def groups_of(x):
    """Intervals about the mean, for a predictor that fills them. Missing values are group -1."""
    present = x[~np.isnan(x)]
    if len(np.unique(present)) <= 4:
        return np.where(np.isnan(x), -1, np.searchsorted(np.unique(present), x))
    steps = np.array([-1, 1]) / np.sqrt(3) if len(present) < 60 else np.sqrt(0.75) * np.r_[-1:2]
    cuts = present.mean() + present.std(ddof=1) * steps
    return np.where(np.isnan(x), -1, np.searchsorted(cuts, x))


def pearson(residuals, groups):
    """The statistic and df of one block of signs, summed over the patterns of missing signs."""
    powers = 2 ** np.arange(residuals.shape[1])
    stratum, pattern = np.isnan(residuals) @ powers, (residuals > 0) @ powers
    statistic = df = 0
    for own in (stratum == code for code in np.unique(stratum)):
        test = chi2_contingency(crosstab(pattern[own], groups[own]).count, correction=False)
        statistic, df = statistic + test.statistic, df + test.dof
    return statistic, df


def squared_error(terms, y, weights=None):
    """Of a least-squares fit to each column of y, on the rows that have it."""
    root = np.ones(len(y)) if weights is None else np.sqrt(weights)
    total = 0
    for values in y.T:
        seen = ~np.isnan(values)
        a, b = terms[seen] * root[seen, None], values[seen] * root[seen]
        total += np.sum((b - a @ np.linalg.lstsq(a, b, rcond=None)[0]) ** 2)
    return total


def best_drop(loss, sides, least):
    """`loss(units)` takes a mask."""
    allowed = [side for side in sides if least <= side.sum() <= len(side) - least]
    return loss(np.ones(len(sides[0]), bool)) - min(loss(side) + loss(~side) for side in allowed)

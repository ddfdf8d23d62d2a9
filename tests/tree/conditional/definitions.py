"""Tests of independence, slowly and from their formulas."""

import numpy as np


def linear_statistic(g, h, w):
    """Strasser and Weber's quadratic form, its rank, and the largest standardised element."""
    n = w.sum()
    mean = w @ h / n
    variance = (h - mean).T * w @ (h - mean) / n
    excess = (g.T * w @ h - np.outer(w @ g, mean)).ravel()
    covariance = np.kron(n * (g.T * w @ g) - np.outer(w @ g, w @ g), variance) / (n - 1)
    return (
        excess @ np.linalg.pinv(covariance, rcond=1e-10) @ excess,
        np.linalg.matrix_rank(covariance, tol=1e-10 * covariance.max()),
        np.abs(excess / np.sqrt(np.diag(covariance))).max(),
    )


def indicators(values):
    return 1.0 * (values[:, None] == np.unique(values))

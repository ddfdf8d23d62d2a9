"""Residual life and restricted means of a cohort, and their difference between two groups."""

from dataclasses import dataclass
from math import erfc, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from survtree._intervals import normal_quantile
from survtree._settings import one_of
from survtree._typing import Floats, Seed
from survtree.curves.bands import Resampling, residual_life_band
from survtree.curves.curve import SurvivalCurve, kaplan_meier
from survtree.curves.estimator import Estimator
from survtree.curves.logrank import tables_by_group
from survtree.curves.residual import warn_if_withheld
from survtree.curves.times import as_time, as_times
from survtree.data.columns import as_groups, as_weights
from survtree.data.outcome import as_outcome

if TYPE_CHECKING:
    import pandas as pd


def mean_residual_life(
    y: object,
    times: ArrayLike | None = None,
    *,
    method: str = "auto",
    n_bootstrap: int = 0,
    level: float = 0.95,
    simultaneous: bool = False,
    sample_weight: object = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> "pd.DataFrame":
    """The expected remaining time of those event-free at `times` (by default, at the start).

    The table has `time`, `estimate`, `lower`, `upper` and `tail_share`, the part of the estimate
    that lies beyond follow-up. The limits need `n_bootstrap`; with `simultaneous` they hold at
    all the times together. `settings` go to the method: `threshold`, `threshold_quantile`,
    `max_shape`, `bandwidth`, `horizon` or `distribution`.

    >>> import survtree as st
    >>> y = st.surv(time=[2, 4, 6, 8], event=[1, 0, 1, 1])
    >>> st.mean_residual_life(y, [0, 2, 3])["estimate"].tolist()
    [5.75, 5.0, 4.0]
    """
    plan = Resampling(n_bootstrap, level, random_state, n_jobs, progress)
    curve = kaplan_meier(y, sample_weight=sample_weight)
    return _table([curve], times, Estimator.of(method, settings), plan, simultaneous)


def mean_residual_life_difference(
    y: object,
    groups: object,
    times: ArrayLike | None = None,
    *,
    method: str = "auto",
    n_bootstrap: int = 0,
    level: float = 0.95,
    simultaneous: bool = False,
    sample_weight: object = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> "pd.DataFrame":
    """The table of `mean_residual_life` for the second of two groups minus the first.

    Groups are in sorted order, or in that of a pandas category; `attrs["groups"]` has them.
    `tail_share` is the larger of the two.

    >>> import survtree as st
    >>> y = st.surv(time=[2, 4, 5, 9], event=[1, 1, 1, 1])
    >>> st.mean_residual_life_difference(y, list("aabb"), [0])["estimate"].tolist()
    [4.0]
    """
    plan = Resampling(n_bootstrap, level, random_state, n_jobs, progress)
    labels, curves = two_curves(y, groups, sample_weight)
    table = _table(curves, times, Estimator.of(method, settings), plan, simultaneous)
    table.attrs["groups"] = labels
    return table


@dataclass(frozen=True)
class RestrictedMeanDifference:
    """The second of `groups` minus the first, from `start` to `tau`, with normal limits."""

    estimate: float
    standard_error: float
    pvalue: float
    lower: float
    upper: float
    groups: tuple[Any, Any]
    means: tuple[float, float]
    start: float
    tau: float


def restricted_mean_difference(
    y: object,
    groups: object,
    tau: float | None = None,
    *,
    level: float = 0.95,
    sample_weight: object = None,
) -> RestrictedMeanDifference:
    """How much longer the second of two groups stays event-free than the first, up to `tau`.

    By default `tau` is the longest time that both are followed. With entry times, both are
    taken from the later of their starts.

    >>> import survtree as st
    >>> y = st.surv(time=[2, 4, 5, 9], event=[1, 1, 1, 0])
    >>> st.restricted_mean_difference(y, list("aabb"), 8).estimate
    3.5
    """
    labels, curves = two_curves(y, groups, sample_weight)
    start = max(curve.start for curve in curves)
    tau = min(curve.last_follow_up for curve in curves) if tau is None else as_time(tau, "tau")
    if tau <= start:
        raise ValueError(f"tau must lie after {start:g}, from when both are followed, not {tau:g}")
    for label, curve in zip(labels, curves, strict=True):
        if np.isnan(curve.restricted_mean(tau, start)):
            raise ValueError(
                f"group {label!r} is followed only until {curve.last_follow_up:g}, "
                f"so tau cannot be {tau:g}"
            )
    first, second = (curve.restricted_mean(tau, start) for curve in curves)
    error = sqrt(sum(curve.restricted_mean_standard_error(tau, start) ** 2 for curve in curves))
    estimate, margin = second - first, normal_quantile(level) * error
    pvalue = erfc(abs(estimate) / error / sqrt(2)) if error > 0 else np.nan
    lower, upper = estimate - margin, estimate + margin
    return RestrictedMeanDifference(
        estimate, error, pvalue, lower, upper, labels, (first, second), start, tau
    )


def two_curves(
    y: object, groups: object, sample_weight: object
) -> tuple[tuple[Any, Any], list[SurvivalCurve]]:
    outcome = as_outcome(y)
    codes, labels = as_groups(groups, len(outcome), "groups")
    if len(labels) != 2:
        raise ValueError(f"groups must hold two different values, not {len(labels):,}")
    tables = tables_by_group(outcome, codes, as_weights(sample_weight, len(outcome)))[1]
    if not all(table.size for table in tables):
        raise ValueError("sample_weight is zero in every row of one group")
    first, second = labels.tolist()
    curves = [SurvivalCurve.from_counts(table, table.first_time_with()) for table in tables]
    return (first, second), curves


def _table(
    curves: list[SurvivalCurve],
    times: ArrayLike | None,
    estimator: Estimator,
    plan: Resampling,
    simultaneous: bool,
) -> "pd.DataFrame":
    import pandas as pd

    one_of("simultaneous", simultaneous, (True, False))
    start = max(curve.start for curve in curves)
    at: Floats = as_times(start if times is None else times).ravel()
    band = residual_life_band([curve.sample for curve in curves], estimator, at, plan)
    warn_if_withheld(band.reason, stacklevel=4)
    columns = {
        "time": at,
        "estimate": band.estimate,
        "lower": band.simultaneous_lower if simultaneous else band.lower,
        "upper": band.simultaneous_upper if simultaneous else band.upper,
        "tail_share": band.tail_share,
    }
    return pd.DataFrame(columns)

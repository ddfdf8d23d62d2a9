"""The mean of several models' curves."""

from functools import cached_property

import numpy as np

from survtree._arrays import rows_by_code
from survtree._typing import Floats, Ints
from survtree.curves import RiskTable, SurvivalCurve, SurvivalCurves
from survtree.curves.sample import CurveSample
from survtree.curves.steps import Steps, follows, hazard_of
from survtree.regression.model_curves import BLOCK_CELLS, expected_sample


class BaggedCurves:
    """Curves are made for a block of rows at a time, and the last block is kept.

    A row's curve begins at `start` or, if most members begin later for that row, when half have.
    """

    def __init__(self, members: list[SurvivalCurves], counts: RiskTable, start: float) -> None:
        self._members, self.counts = members, counts
        self.starts = np.full(len(members[0]), start)
        if counts.has_entry:
            own = np.array([member.start for member in members])
            self.starts = np.maximum(self.starts, np.quantile(own, 0.5, axis=0, method="lower"))
        self._time = counts.time[follows(counts.time, start)]
        self._height = max(1, BLOCK_CELLS * 4 // len(self._time))
        self._block: tuple[int, Floats] = (-1, np.empty(0))

    def survival(self, keys: Ints, times: Floats) -> Floats:
        edges = np.append(-np.inf, self._time)
        values = self._mean(keys, edges[np.searchsorted(self._time, times, "right")])
        known = (times >= self.starts[keys, None]) & ((times <= edges[-1]) | (values == 0))
        return np.where(known, values, np.nan)

    def curve(self, key: int) -> SurvivalCurve:
        number, place = divmod(key, self._height)
        block = self._block
        if block[0] != number:
            keys = np.arange(len(self.starts))[number * self._height :][: self._height]
            block = self._block = number, self._mean(keys, self._time)
        start = float(self.starts[key])
        kept = follows(self._time, start)
        survival = block[1][place, kept]
        total = np.cumsum(hazard_of(survival))
        steps = Steps(start, float(self._time[-1]), self._time[kept], survival, total)
        return _BaggedCurve(steps, self.counts)

    def _mean(self, keys: Ints, times: Floats) -> Floats:
        """Keys by times, and 1 before a curve's first step."""
        values = np.ones((len(keys), len(times)))
        for rows in rows_by_code(np.unique(self.starts[keys], return_inverse=True)[1]):
            start = float(self.starts[keys[rows[0]]])
            later = np.flatnonzero(follows(times, start))
            values[np.ix_(rows, later)] = self._mean_from(start, keys[rows], times[later])
        return values

    def _mean_from(self, start: float, keys: Ints, times: Floats) -> Floats:
        """It is 0 where no member has anybody left by the start."""
        total, count = np.zeros((len(keys), len(times))), np.zeros((len(keys), 1))
        for member in self._members:
            values = _held_survival(member[keys], np.append(start, times))
            alive = values[:, :1] if start else np.where(np.isnan(values[:, :1]), np.nan, 1.0)
            # A member may start too late, or have nobody left by the start.
            has_curve = alive > 0
            total += np.divide(values[:, 1:], alive, out=np.zeros_like(total), where=has_curve)
            count += has_curve
        return total / np.maximum(count, 1)


class _BaggedCurve(SurvivalCurve):
    def __init__(self, steps: Steps, training: RiskTable) -> None:
        super().__init__(steps)
        self._training = training

    @cached_property
    def sample(self) -> CurveSample:
        time, counts = self._own.time, self._training
        return expected_sample(self._own, counts.at_risk_at(time), counts.events_at(time))


def _held_survival(curves: SurvivalCurves, times: Floats) -> Floats:
    """Rows × times, with each curve held level past its end."""
    values = curves(times)
    if (short := np.isnan(values).any(axis=1)).any():
        held = curves[short].map(lambda curve: curve(np.minimum(times, curve.end)))
        values[short] = np.where(np.isnan(values[short]), held, values[short])
    return values

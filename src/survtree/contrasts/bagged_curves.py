"""The mean of several models' curves."""

from functools import cached_property

import numpy as np

from survtree._typing import Floats, Ints
from survtree.curves import RiskTable, SurvivalCurve, SurvivalCurves
from survtree.curves.sample import CurveSample
from survtree.curves.steps import Steps, follows, hazard_of
from survtree.regression.model_curves import BLOCK_CELLS, expected_sample


class BaggedCurves:
    """Curves are made for a block of rows at a time, and the last block is kept."""

    def __init__(self, members: list[SurvivalCurves], counts: RiskTable, start: float) -> None:
        self._members, self.counts, self._start = members, counts, start
        self._time = counts.time[follows(counts.time, start)]
        self._height = max(1, BLOCK_CELLS * 4 // len(self._time))
        self._block: tuple[int, Floats] = (-1, np.empty(0))

    def survival(self, keys: Ints, times: Floats) -> Floats:
        edges = np.append(self._start, self._time)
        stepped = edges[np.maximum(np.searchsorted(edges, times, "right") - 1, 0)]
        values = self._mean(keys, stepped)
        known = (times >= self._start) & ((times <= edges[-1]) | (values == 0))
        return np.where(known, values, np.nan)

    def curve(self, key: int) -> SurvivalCurve:
        number, place = divmod(key, self._height)
        block = self._block
        if block[0] != number:
            keys = np.arange(len(self._members[0]))[number * self._height :][: self._height]
            block = self._block = number, self._mean(keys, self._time)
        survival = block[1][place].copy()
        total = np.cumsum(hazard_of(survival))
        steps = Steps(self._start, float(self._time[-1]), self._time, survival, total)
        return _BaggedCurve(steps, self.counts)

    def _mean(self, keys: Ints, times: Floats) -> Floats:
        total, count = np.zeros((len(keys), len(times))), np.zeros((len(keys), 1))
        for member in self._members:
            values = _held_survival(member[keys], np.append(self._start, times))
            alive = values[:, :1] if self._start else np.ones_like(count)
            # A member may start too late, or have nobody left by the common start.
            has_curve = alive > 0
            total += np.divide(values[:, 1:], alive, out=np.zeros_like(total), where=has_curve)
            count += has_curve
        return np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)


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

"""Ctrl-C stops every long call, and a failed refit leaves the old model whole."""

import signal
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import survtree as st
from tests.robustness.adapters import NAMES, make, predict
from tests.robustness.cohort import X, Y, allows_advice, answers, fit
from tests.scripts import on_linux

pytestmark = allows_advice


@contextmanager
def interrupted():
    """Ctrl-C after 0.15 s of CPU. The call must end within one more, however busy the machine."""
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    began = time.thread_time()
    try:
        signal.setitimer(signal.ITIMER_PROF, 0.15)
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert time.thread_time() - began < 1.15


def large(n_rows, n_columns):
    table = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return table, np.exp(table.sum(axis=1) / n_columns), np.ones(n_rows, bool)


# Left alone, each fit would take from seconds to hours.
LONG = {
    "NodeResamplingSurvivalTree": {"n_replicates": 500_000},
    "SurvivalTree": {"cv": 10_000},
    "ConditionalRegressor": {"n_permutations": 1_000_000},
    "RandomSurvivalForest": {"n_estimators": 10_000},
    "BaggedSurvivalModel": {"n_estimators": 1_000_000},
    "FunctionalContrast": {"n_bootstrap": 1_000_000, "n_jobs": 1},
}


@on_linux
@pytest.mark.parametrize("name", LONG)
def test_ctrl_c_stops_a_fit(name):
    model, data = make(name, **{"n_jobs": 2} | LONG[name]), large(10_000, 5)
    with interrupted():
        fit(model, *data)
    assert vars(model).keys() == model.get_params(deep=False).keys()
    assert np.isfinite(answers(name)).all()


@on_linux
def test_ctrl_c_leaves_a_forest_as_it_was():
    def outputs():
        return np.append(forest.predict(X), forest.predict_survival_function(X)([6, 9]))

    forest, data = fit(make("RandomSurvivalForest", n_jobs=2)), large(10_000, 5)
    before = outputs()
    with interrupted():
        fit(forest.set_params(n_estimators=10_000), *data)
    assert np.array_equal(outputs(), before)


@on_linux
def test_ctrl_c_stops_a_wide_linear_fit():
    data = large(3_000, 600)
    model = st.GuideRegressor(leaf_model="linear", min_samples_leaf=5)
    with interrupted():
        fit(model, *data)


@on_linux
@pytest.mark.parametrize("method", ["auto", "parametric"])
def test_ctrl_c_stops_a_bootstrap(method):
    _, times, event = large(10_000, 1)
    y = st.surv(time=times, event=event)
    with interrupted():
        st.mean_residual_life(y, method=method, n_bootstrap=1_000_000)


@contextmanager
def failing_once_changed(model):
    """Ctrl-C arrives at the first call after the model has begun to change."""
    before = dict(vars(model))

    def watch(frame, event, argument):
        if any(before.get(name) is not value for name, value in vars(model).items()):
            raise KeyboardInterrupt

    previous = sys.gettrace()
    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(previous)


@pytest.mark.parametrize("name", NAMES)
def test_a_failed_refit_leaves_one_whole_model(name):
    other = X[:80, ::-1], Y[:80]
    model, new = fit(make(name)), answers(name, *other, at=X)
    old, state = predict(model, X), dict(vars(model))
    with pytest.raises(ValueError, match="rows"):
        fit(model, X[:80], Y[:79])
    np.testing.assert_array_equal(predict(model, X), old)

    with suppress(KeyboardInterrupt), failing_once_changed(model):
        fit(model, *other)
    is_untouched = all(state.get(key) is value for key, value in vars(model).items())
    np.testing.assert_array_equal(predict(model, X), old if is_untouched else new)
    np.testing.assert_array_equal(predict(fit(model, *other), X), new)

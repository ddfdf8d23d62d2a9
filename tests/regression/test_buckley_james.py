import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import survtree as st
from tests.regression.cases import cohort


def slow_step(design, y, beta):
    """One step from the definition, by handing each censored row's mass to those on its right."""
    fitted = design @ beta
    residual = np.round(np.log(y["time"]) - fitted, 10)
    order = np.lexsort((~y["event"], residual))
    event = y["event"] | (residual == residual.max())
    mass = np.ones(len(y))
    for place, row in enumerate(order):
        if not event[row]:
            mass[order[place + 1 :]] += mass[row] / (len(y) - place - 1)
            mass[row] = 0
    completed = residual.copy()
    for row in np.flatnonzero(~event):
        beyond = residual > residual[row]
        completed[row] = np.average(residual[beyond], weights=mass[beyond])
    return np.linalg.lstsq(design, fitted + completed, rcond=None)[0]


def test_without_censoring_it_is_least_squares_on_log_time():
    X, y = cohort("veteran")
    X, y = X[["karno", "age", "trt"]], st.surv(time=y["time"], event=np.ones(len(y)))
    design = np.column_stack([np.ones(len(y)), X])
    beta, squares, *_ = np.linalg.lstsq(design, np.log(y["time"]), rcond=None)
    variances = np.diag(np.linalg.inv(design.T @ design)) * squares / (len(y) - 4)
    model = st.BuckleyJames().fit(X, y)
    assert_allclose([model.intercept_, *model.coef_], beta, rtol=1e-9)
    assert_allclose(model.standard_errors_, np.sqrt(variances[1:]), rtol=1e-9)
    assert (model.n_iter_, model.cycle_length_) == (1, 1)


def test_the_estimate_is_the_fixed_point_or_the_mean_of_the_cycle():
    lengths = set()
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(25, 2))
        time, limit = np.exp(x[:, 0] + rng.normal(size=25)), rng.exponential(2, 25)
        y = st.surv(time=np.minimum(time, limit), event=time < limit)
        model = st.BuckleyJames().fit(x, y)
        design = np.column_stack([np.ones(25), x])
        iterates = [np.linalg.lstsq(design, np.log(y["time"]), rcond=None)[0]]
        for _ in range(model.n_iter_ + 20):
            iterates.append(slow_step(design, y, iterates[-1]))
        cycle = iterates[-model.cycle_length_ :]
        assert_allclose(model.coef_, np.mean(cycle, axis=0)[1:], atol=2e-5)
        lengths.add(model.cycle_length_)
    assert 1 in lengths
    assert max(lengths) > 1


def test_it_finds_the_coefficients_under_heavy_censoring():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 2))
    time, limit = np.exp(1 + x @ [0.5, -1] + rng.logistic(0, 0.4, 5000)), rng.exponential(3, 5000)
    model = st.BuckleyJames().fit(x, st.surv(time=np.minimum(time, limit), event=time < limit))
    assert_allclose([model.intercept_, *model.coef_], [1, 0.5, -1], atol=0.05)


def test_too_few_steps_are_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = st.BuckleyJames(formula="age + bili", max_iter=2).fit(*cohort("pbc"))
    assert (model.converged_, model.cycle_length_) == (False, 0)


def test_without_terms_the_curve_is_kaplan_meier():
    X, y = cohort("pbc")
    curves = st.BuckleyJames(formula="1").fit(X, y).predict_survival_function(X[:1])
    assert_allclose(curves(y["time"])[0], st.kaplan_meier(y)(y["time"]))


def test_entry_times_are_refused():
    with pytest.raises(ValueError, match="cannot use entry times"):
        st.BuckleyJames(formula="age").fit(*cohort("heart"))


def test_there_is_no_wald_test_with_too_few_events_for_errors():
    X, y = st.datasets.load_veteran()
    few = st.surv(time=y["time"][:30], event=np.arange(30) < 5)
    model = st.BuckleyJames(formula="karno + diagtime + age + prior").fit(X[:30], few)
    assert np.isnan([*model.standard_errors_, model.wald_test().pvalue]).all()


def test_the_median_of_a_curve_that_is_held_at_a_half():
    y = st.surv(time=[1, 2, 10, 20], event=[1, 0, 1, 0])
    X = np.array([[0.0], [0], [1], [1]])
    curves = st.BuckleyJames().fit(X, y).predict_survival_function([[0], [1]])
    assert curves.median() == pytest.approx([10.5, 15])  # Both are at 1/2 until 20.
    assert curves.median() == pytest.approx([curve.median() for curve in curves])

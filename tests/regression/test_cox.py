import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

import survtree as st
from survtree.regression import CollinearityWarning
from survtree.regression.fitting import Sample
from survtree.regression.partial_likelihood import PartialLikelihood, RiskSets
from tests.regression.cases import R, cohort, inputs, label


@pytest.fixture(scope="module", params=R["cox"], ids=label)
def fitted(request):
    case = request.param
    X, y, weights, groups = inputs(case)
    model = st.CoxModel(formula=case["formula"], ties=case["ties"])
    return case, model.fit(X, y, weights, groups=groups), X, y, weights


def test_estimates_and_tests_equal_coxph(fitted):
    case, model, *_ = fitted
    assert_allclose(model.coef_, case["coef"], rtol=1e-7)
    assert_allclose(model.standard_errors_, case["errors"], rtol=1e-7)
    assert_allclose([model.null_log_likelihood_, model.log_likelihood_], case["loglik"], atol=1e-7)
    assert model.score_test().statistic == pytest.approx(case["score"], rel=1e-7)
    assert model.wald_test().statistic == pytest.approx(case["wald"], rel=1e-7)
    assert model.likelihood_ratio_test().statistic == pytest.approx(2 * np.diff(case["loglik"])[0])


def test_proportional_hazards_test_equals_cox_zph(fitted):
    case, model, X, y, weights = fitted
    for transform, table in case["zph"].items():
        ours = model.proportional_hazards_test(X, y, transform=transform, sample_weight=weights)
        assert_allclose(ours, table, rtol=1e-6)
    assert list(ours.index) == [*model.terms_, "GLOBAL"]


def test_residuals_equal_those_of_r(fitted):
    case, model, X, y, weights = fitted
    for kind, expected in case["residuals"].items():
        ours = np.asarray(model.residuals(X, y, kind, sample_weight=weights))[R["rows"]]
        assert_allclose(ours.reshape(len(ours), -1), expected, rtol=1e-6, atol=1e-9, err_msg=kind)
    for kind, expected in case["by_event"].items():
        ours = np.sort(model.residuals(X, y, kind, sample_weight=weights), axis=0)[6:70:7]
        assert_allclose(ours, expected, rtol=1e-6, atol=1e-9, err_msg=kind)


def test_curves_equal_survfit(fitted):
    case, model, X, *_ = fitted
    curves, expected = model.predict_survival_function(X[1:2]), case["curve"]
    assert_allclose(curves(expected["times"])[0], expected["survival"], rtol=1e-7)
    assert_allclose(curves.standard_error(expected["times"])[0], expected["errors"], rtol=0.01)


def slow_log_likelihood(linear, outcome, weights, stratum, efron):
    total = 0.0
    for group, time in set(zip(stratum[outcome.event], outcome.time[outcome.event], strict=True)):
        at_risk = (stratum == group) & (outcome.entry < time) & (time <= outcome.time)
        tied = at_risk & outcome.event & (outcome.time == time)
        total += weights[tied] @ linear[tied]
        for k in range(tied.sum()):
            share = weights * (1 - efron * tied * k / tied.sum())
            total -= weights[tied].mean() * logsumexp(linear[at_risk], b=share[at_risk])
    return total


def random_sample(seed, n_rows):
    rng = np.random.default_rng(seed)
    entry = rng.integers(5, size=n_rows)
    event = np.append(True, rng.random(n_rows - 1) < 0.6)
    y = st.surv(entry=entry, time=entry + rng.integers(1, 5, n_rows), event=event)
    x, stratum = rng.normal(size=(n_rows, 2)), rng.integers(3, size=n_rows)
    return Sample.of(x, stratum, y, rng.uniform(0.2, 3, n_rows))


@settings(max_examples=40)
@given(some.integers(0, 10**6), some.integers(3, 40), some.booleans())
def test_the_likelihood_and_its_derivatives_follow_the_definition(seed, n_rows, efron):
    sample, beta = random_sample(seed, n_rows), np.array([0.7, -0.4])
    sets = RiskSets(sample, efron)

    def slow(at):
        rows = sample.outcome, sample.weights, sample.stratum
        return slow_log_likelihood(sample.x @ at, *rows, efron)

    def fast(at):
        return PartialLikelihood(sets, sample.x, at).derivatives()

    steps = 1e-5 * np.eye(2)
    assert fast(beta).value == pytest.approx(slow(beta), abs=1e-9)
    slopes = [(slow(beta + step) - slow(beta - step)) / 2e-5 for step in steps]
    assert_allclose(fast(beta).score, slopes, atol=1e-6)
    bends = [(fast(beta - step).score - fast(beta + step).score) / 2e-5 for step in steps]
    assert_allclose(fast(beta).information, bends, atol=1e-6)


def test_late_entries_of_huge_risk_leave_no_rounding_error_behind():
    sample, beta = random_sample(1, 200), np.array([9.0, 0.0])
    sample.x[:, 0] = sample.outcome.entry + sample.x[:, 0] / 10
    fast = PartialLikelihood(RiskSets(sample, True), sample.x, beta)
    slow = slow_log_likelihood(
        sample.x @ beta, sample.outcome, sample.weights, sample.stratum, True
    )
    assert fast.derivatives().value == pytest.approx(slow, rel=1e-12)
    assert sample.weights @ fast.martingale_residuals() == pytest.approx(0, abs=1e-9)


def test_with_breslow_ties_whole_weights_equal_repeated_rows():
    X, y = cohort("veteran")
    weights = np.arange(len(y)) % 4
    rows = np.repeat(np.arange(len(y)), weights)
    weighted = st.CoxModel(ties="breslow").fit(X, y, weights)
    repeated = st.CoxModel(ties="breslow").fit(X.iloc[rows], y[rows])
    assert_allclose(weighted.summary(), repeated.summary(), rtol=1e-7)
    assert_allclose(weighted.baseline_hazard(), repeated.baseline_hazard(), rtol=1e-7)
    residuals = weighted.residuals(X, y, sample_weight=weights)
    assert np.array_equal(np.isnan(residuals), weights == 0)


def test_the_baseline_is_that_of_a_row_of_zeros():
    X, y = cohort("veteran")
    model = st.CoxModel(formula=["karno", "age"], strata="celltype").fit(X, y)
    table = model.baseline_hazard().query("stratum == 'large'")
    zeros = pd.DataFrame({"karno": [0], "age": [0], "celltype": ["large"]})
    hazard = model.predict_cumulative_hazard_function(zeros)(table["time"])
    assert_allclose(hazard[0], table["cumulative_hazard"])


def test_units_and_offsets_change_nothing():
    X, y = cohort("veteran")
    plain = st.CoxModel().fit(X, y)
    moved_X = X.assign(age=X["age"] + 1.7e9, karno=X["karno"] * 1e-12)
    moved = st.CoxModel().fit(moved_X, y)
    assert_allclose(moved.summary()["z"], plain.summary()["z"], rtol=1e-8)
    expected = plain.predict_survival_function(X)(100)
    assert_allclose(moved.predict_survival_function(moved_X)(100), expected, rtol=1e-6)


def test_a_column_that_is_constant_in_each_stratum_is_reported():
    X, y = cohort("veteran")
    X = X.assign(arm=X["trt"] * 3)
    with pytest.warns(CollinearityWarning, match="'arm'"):
        model = st.CoxModel(formula="karno + arm + strata(trt)").fit(X, y)
    assert model.proportional_hazards_test(X, y)["df"].tolist() == [1, 0, 1]


@pytest.mark.parametrize("n_rows", [8, 300])
def test_a_predictor_that_orders_the_events_is_reported(n_rows):
    time = np.arange(1.0, n_rows + 1)
    with pytest.warns(ConvergenceWarning, match="separates"):
        model = st.CoxModel().fit(time[:, None], st.surv(time=time, event=np.ones(n_rows)))
    assert not model.converged_
    assert model.score(time[:, None], st.surv(time=time, event=np.ones(n_rows))) == 1
    assert np.isfinite(model.predict_survival_function(time[:, None])(5)).all()


def test_diagnostics_refuse_other_data():
    X, y = cohort("veteran")
    model = st.CoxModel().fit(X, y)
    with pytest.raises(ValueError, match="fitted on"):
        model.residuals(X[1:], y[1:])
    with pytest.raises(ValueError, match="fitted on"):
        model.proportional_hazards_test(X, y[::-1])


def test_strata_must_have_been_seen():
    X, y = cohort("veteran")
    seen = ((X["celltype"] != "large") | (X["trt"] == 1)).to_numpy()
    model = st.CoxModel(strata=["celltype", "trt"]).fit(X[seen], y[seen])
    assert model.coef_names_ == ("karno", "diagtime", "age", "prior")
    with pytest.raises(ValueError, match="combination of strata was not seen"):
        model.predict_survival_function(X)
    with pytest.raises(ValueError, match="'trt' has a label not seen"):
        model.predict(X.assign(trt=7))


def test_residual_life_rests_on_a_fitted_tail():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 1))
    time = rng.exponential(np.exp(-x[:, 0] / 2))
    limit = np.minimum(rng.exponential(5, len(x)), 1.5)
    model = st.CoxModel().fit(x, st.surv(time=np.minimum(time, limit), event=time < limit))
    life = model.predict_survival_function([[0.0], [2.0], [-3.0]]).residual_life()
    assert_allclose(life.estimate[:2], [1, np.exp(-1)], rtol=0.08)
    assert life.reason.tolist() == ["", "", "follow-up too short"]


def test_a_likelihood_that_rounds_to_level_has_not_converged():
    X, y, weights = [[1.0], [2.0]], st.surv(time=[31, 10], event=[1, 1]), [1, 0.01]
    with pytest.warns(ConvergenceWarning, match="may be infinite"):
        model = st.CoxModel().fit(X, y, sample_weight=weights)
    assert model.residuals(X, y, sample_weight=weights) == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize("name", ["CoxModel", "ParametricModel", "KernelKaplanMeier"])
def test_a_huge_new_value_is_refused(name):
    X, y = st.datasets.load_veteran()
    model = getattr(st, name)(formula="age").fit(X, y)
    with pytest.raises(ValueError, match=r"too large.*row 1, -1e\+308"):
        model.predict(X[:2].assign(age=[60, -1e308]))

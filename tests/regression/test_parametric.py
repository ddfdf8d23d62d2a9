import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import survtree as st
from tests.regression.cases import R, cohort, inputs, label

NAMES = ["exponential", "weibull", "lognormal", "log-logistic"]


def law(model, location):
    if model.distribution_ == "lognormal":
        return stats.lognorm(model.scale_, scale=np.exp(location))
    family = stats.fisk if model.distribution_ == "log-logistic" else stats.weibull_min
    return family(1 / model.scale_, scale=np.exp(location))


@pytest.mark.parametrize("case", R["parametric"], ids=label)
def test_estimates_equal_survreg(case):
    X, y, weights, groups = inputs(case)
    model = st.ParametricModel(formula=case["formula"], distribution=case["distribution"])
    model.fit(X, y, weights, groups=groups)
    errors = [model.intercept_standard_error_, *model.standard_errors_]
    errors += [model.log_scale_standard_error_] * (case["distribution"] != "exponential")
    assert_allclose([model.intercept_, *model.coef_], case["coef"], rtol=1e-7)
    assert_allclose(errors, case["errors"], rtol=1e-7)
    assert model.scale_ == pytest.approx(case["scale"], rel=1e-7)
    assert_allclose([model.null_log_likelihood_, model.log_likelihood_], case["loglik"], atol=1e-7)
    quantiles = model.predict_survival_function(X[1:2]).quantile([0.1, 0.5, 0.9])
    assert_allclose(quantiles[0], case["quantiles"], rtol=1e-7)


@pytest.mark.parametrize("name", NAMES)
def test_follow_up_cut_into_intervals_gives_the_same_fit(name):
    X, y = cohort("veteran")
    cut = y["time"] * np.random.default_rng(0).uniform(0.1, 0.9, len(y))
    pieces = st.surv(
        entry=np.append(0 * cut, cut),
        time=np.append(cut, y["time"]),
        event=np.append(cut < 0, y["event"]),
    )
    whole = st.ParametricModel(distribution=name).fit(X, y)
    split = st.ParametricModel(distribution=name).fit(X.iloc[np.tile(X.index, 2)], pieces)
    assert_allclose(split.summary(), whole.summary(), rtol=1e-6)
    assert split.log_likelihood_ == pytest.approx(whole.log_likelihood_)


@pytest.mark.parametrize("power", [0.3, 1, 2.5])
@pytest.mark.parametrize("name", NAMES)
def test_curves_are_those_of_the_distribution(name, power):
    X, y = cohort("veteran")
    y = st.surv(time=(y["time"] / 100) ** power, event=y["event"])
    model = st.ParametricModel(distribution=name, formula="karno").fit(X, y)
    curve, truth = model.predict_survival_function(X)[0], law(model, -model.predict(X)[0])
    times = truth.ppf([0.2, 0.7, 0.999])
    assert_allclose(curve(times), truth.sf(times))
    assert_allclose(curve.quantile([0, 0.2, 0.7, 0.999, 1]), [0, *times, np.inf])
    for start in (0, times[1]):
        area = integrate.quad(truth.sf, start, times[2], points=times[:2])[0] / truth.sf(start)
        assert curve.restricted_mean(times[2], start) == pytest.approx(area, rel=1e-6)
    if name == "log-logistic" and model.scale_ >= 1:
        assert curve.mean_residual_life() == np.inf
        return
    rest = (truth.mean() - curve.restricted_mean(times[1])) / 0.3
    assert_allclose(curve.mean_residual_life([0, times[1]]), [truth.mean(), rest], rtol=1e-6)
    seen = curve.restricted_mean(curve.last_follow_up)
    assert curve.tail_share() == pytest.approx(1 - seen / truth.mean(), abs=1e-9)


def test_the_error_of_an_exponential_curve_is_the_textbook_one():
    X, y = cohort("veteran")
    model = st.ParametricModel(distribution="exponential", formula="1").fit(X, y)
    hazard = y["event"].sum() / y["time"].sum() * np.array([0, 100])
    errors = model.predict_survival_function(X)[0].standard_error([0, 100])
    assert_allclose(errors, np.exp(-hazard) * hazard / np.sqrt(y["event"].sum()))


def test_weibull_is_tested_against_exponential():
    X, y = cohort("veteran")
    weibull, exponential = (
        st.ParametricModel(distribution=name).fit(X, y) for name in NAMES[1::-1]
    )
    test = weibull.likelihood_ratio_test(exponential)
    wald = (np.log(weibull.scale_) / weibull.log_scale_standard_error_) ** 2
    assert (test.statistic, test.df) == (pytest.approx(wald, rel=0.1), 1)
    with pytest.raises(ValueError, match="of one kind"):
        st.ParametricModel(distribution="lognormal").fit(X, y).likelihood_ratio_test(exponential)


def test_on_the_age_scale_curves_start_when_people_enter():
    X, y = st.datasets.load_flchain(time_scale="age")
    curve = st.ParametricModel(formula="sex").fit(X, y).predict_survival_function(X)[0]
    women = st.kaplan_meier(y[X["sex"] == "F"])
    assert curve.start == 50
    assert np.isnan([curve(40), curve.mean_residual_life(40), curve.restricted_mean(60, 40)]).all()
    assert curve.mean_residual_life() == pytest.approx(women.mean_residual_life(), rel=0.03)

"""Curves of one model that start at different times: a site that recruits only older people."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survtree as st


def cohort(n_rows, first_entry=50):
    """The hazard is exp(x / 2) / 20 at every age and site. Site B recruits from 65."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=n_rows), "site": np.repeat(["A", "B"], n_rows // 2)})
    early = np.maximum(rng.uniform(first_entry - 10, 80, n_rows), first_entry)
    entry = np.where(X["site"] == "A", early, rng.uniform(65, 80, n_rows))
    end = entry + rng.exponential(20 * np.exp(-X["x"] / 2))
    return X, st.surv(time=np.minimum(end, entry + 25), event=end < entry + 25, entry=entry)


def by_site():
    return st.CoxModel(formula="x", strata="site")


def test_validate_conditions_every_row_on_the_latest_start():
    X, y = cohort(4000)
    model = by_site().fit(X, y)
    forwards, backwards = (
        st.validate(model, X[::step], y[::step], times=[75], n_groups=1) for step in (1, -1)
    )
    assert forwards.start == backwards.start == pytest.approx(65, abs=0.2)
    assert_allclose(forwards.brier, backwards.brier)
    truth = np.exp(-(75 - forwards.start) * np.exp(X["x"] / 2) / 20).mean()
    assert_allclose(forwards.calibration[["predicted", "observed"]], truth, atol=0.03)


def test_validate_names_the_curve_that_ends_too_early():
    X, y = st.datasets.load_gbsg()
    end = y["time"][X["grade"] == 3].max()
    model = st.CoxModel(formula="age", strata="grade").fit(X, y)
    with pytest.raises(ValueError, match=f"for row 1 the model predicts only up to {end:g}"):
        st.validate(model, X, y, times=[end + 1])


@pytest.mark.parametrize("model", [by_site(), st.KernelKaplanMeier()], ids=["cox", "kernel"])
def test_a_bagged_curve_starts_with_its_members(model):
    X, y = cohort(1000)
    bagged = st.BaggedSurvivalModel(model, n_estimators=5, random_state=0).fit(X, y)
    new = pd.DataFrame({"x": [0.0, 0.0], "site": ["A", "B"]})
    curves, single = (own.predict_survival_function(new) for own in (bagged, model.fit(X, y)))
    assert_allclose(curves.start, single.start, atol=3)
    assert_allclose(curves.median(), single.median(), atol=3)
    times = [40, 60, curves.start[1], 70, 80]
    assert_allclose(curves(times), [curve(times) for curve in curves])
    assert np.isfinite(curves(times)[:, 2:]).all()


def test_every_models_starts_are_those_of_its_curves():
    X, y = cohort(200)
    forest = st.RandomSurvivalForest(n_estimators=2, random_state=0)
    for model in (by_site(), st.ParametricModel(), st.SurvivalTree(random_state=0), forest):
        curves = model.fit(X, y).predict_survival_function(X[::40])
        assert curves.start.tolist() == [curve.start for curve in curves]


@pytest.mark.parametrize(
    "options", [{"functional": "survival", "tau": 70}, {"functional": "median"}]
)
def test_a_contrast_does_not_compare_curves_from_different_starts(options):
    X, y = cohort(1000, first_entry=0)
    contrast = st.FunctionalContrast(by_site(), terms=["x"], n_bootstrap=0, **options)
    with pytest.raises(ValueError, match=r"whose curve starts at 65.*give a later start"):
        contrast.fit(X, y)

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survtree as st
from survtree.contrasts import BaggedSurvivalModel
from survtree.regression import CollinearityWarning

X, y = st.datasets.load_veteran()


def bag(model, **settings):
    return BaggedSurvivalModel(model, **{"n_estimators": 4, "random_state": 0, **settings})


@pytest.mark.parametrize(
    "model",
    [
        st.CoxModel(),
        st.ParametricModel(),
        st.SurvivalTree(),
        st.NodeResamplingSurvivalTree(n_replicates=30),
    ],
)
def test_the_curve_is_the_mean_of_the_members(model, tmp_path):
    fitted = bag(model).fit(X, y)
    curves, times = fitted.predict_survival_function(X), np.sort(y["time"])[[3, 60, 110]]
    members = [member.predict_survival_function(X)(times) for member in fitted.models_]
    assert_allclose(curves(times), np.mean(members, axis=0))
    assert not np.allclose(members[0], members[1])
    anywhere = [0, 0.5, 33.3, 990, 999, 1200]
    assert_allclose(curves(anywhere), curves.map(lambda curve: curve(anywhere)))
    assert np.isfinite(curves.restricted_mean(999)).all()
    assert np.isfinite(curves[:3].mean_residual_life()).all()
    assert fitted.score(X, y) > 0.65
    st.save(fitted, tmp_path / "bag")
    assert_allclose(st.load(tmp_path / "bag").predict_survival_function(X)(times), curves(times))


def test_a_rare_label_that_some_samples_miss_does_no_harm():
    rare = X.assign(rare=np.where(X.index < 2, "yes", "no"))
    fitted = bag(st.CoxModel(), n_estimators=20).fit(rare, y)
    assert any(np.isnan(member.coef_).any() for member in fitted.models_)
    assert np.isfinite(fitted.predict_survival_function(rare)(100)).all()


def test_what_all_members_warn_of_is_said_once():
    with pytest.warns(CollinearityWarning, match="4 of 4 members") as caught:
        bag(st.CoxModel()).fit(X.assign(twice=2 * X["age"]), y)
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="unseen labels") as caught:
        bag(st.SurvivalTree()).fit(X, y).predict(X.assign(celltype="new"))
    assert len(caught) == 1


def test_with_entry_times_the_members_share_one_start():
    X, y = st.datasets.load_flchain(time_scale="age")
    X, y = X[::4], y[::4]
    curve = bag(st.CoxModel(formula="sex")).fit(X, y).predict_survival_function(X[:1])[0]
    single = st.CoxModel(formula="sex").fit(X, y).predict_survival_function(X[:1])[0]
    assert curve.start >= 50
    assert curve.restricted_mean(90) == pytest.approx(
        single.restricted_mean(90, curve.start), rel=0.02
    )


def test_a_curve_ends_with_its_stratum():
    short = (X["trt"] == 2) & (y["time"] > 50)
    cut = st.surv(time=np.where(short, 50, y["time"]), event=y["event"] & ~short)
    model = bag(st.CoxModel(formula="karno", strata="trt"))
    curves = model.fit(X, cut).predict_survival_function(X.iloc[[0, -1]])
    assert curves.end.tolist() == [curve.end for curve in curves] == [553, 50]
    assert np.isnan(curves([50, 100])).tolist() == [[False, False], [False, True]]
    assert_allclose(curves([50, 100]), [curve([50, 100]) for curve in curves])
    with pytest.raises(ValueError, match="undefined for 68 of 137 rows"):
        st.FunctionalContrast(model, terms=["trt"], tau=100, n_bootstrap=0).fit(X, cut)


def test_a_member_without_rows_in_a_stratum_has_no_say_there():
    sites = X.assign(site=np.where(X.index == 0, "small", "large"))
    fitted = bag(st.CoxModel(formula="karno", strata="site"), n_estimators=10).fit(sites, y)
    members = [member.predict_survival_function(sites[:1])(72)[0] for member in fitted.models_]
    assert 0 < np.isnan(members).sum() < 10
    assert fitted.predict_survival_function(sites[:1])(72) == pytest.approx(np.nanmean(members))
    fitted.fit(sites, y, sample_weight=X.index > 0)
    curves = fitted.predict_survival_function(sites[:1])
    assert np.isnan([*curves(72), curves[0](72), curves.median()[0]]).all()

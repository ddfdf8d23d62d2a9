import numpy as np
import pytest
from numpy.testing import assert_allclose

import survtree as st
from tests.regression.cases import cohort

TIMES = [10, 50, 100]


def test_it_is_kaplan_meier_with_gaussian_weights():
    X, y = cohort("veteran")
    model = st.KernelKaplanMeier(formula="karno + celltype", bandwidth=0.9, min_neighbors=1)
    squares = ((X["karno"] - X["karno"][3]) / X["karno"].std(ddof=0)) ** 2
    squares += 4 * (X["celltype"] != X["celltype"][3])
    expected = st.kaplan_meier(y, sample_weight=np.exp(-squares / (2 * 0.9**2)))
    assert_allclose(model.fit(X, y).predict_survival_function(X)[3](TIMES), expected(TIMES))


def test_a_narrow_kernel_gives_each_group_its_own_curve_and_errors():
    X, y = cohort("veteran")
    model = st.KernelKaplanMeier(formula="celltype", bandwidth=0.01, min_neighbors=5).fit(X, y)
    curve = model.predict_survival_function(X)[0]
    own = st.kaplan_meier(y[X["celltype"] == X["celltype"][0]])
    assert_allclose(curve(TIMES), own(TIMES), rtol=1e-8)
    assert_allclose(curve.standard_error(TIMES), own.standard_error(TIMES), rtol=1e-8)


@pytest.mark.parametrize("name", ["veteran", "heart"])
def test_a_wide_kernel_gives_everyone_the_pooled_curve(name):
    X, y = cohort(name)
    model = st.KernelKaplanMeier(formula="age", bandwidth=1e6).fit(X, y)
    assert_allclose(model.predict_survival_function(X)[7](TIMES), st.kaplan_meier(y)(TIMES))
    assert_allclose(model.predict(X), 1)


def test_a_row_far_from_all_others_still_has_neighbours():
    X, y = cohort("veteran")
    model = st.KernelKaplanMeier(formula="age + karno", bandwidth=0.01).fit(X, y)
    assert model.predict_survival_function(X[:1].assign(age=900)).at_risk(0)[0] > 10


@pytest.mark.parametrize("bandwidth", [0, -1, "wide", np.nan])
def test_a_bad_bandwidth_is_refused(bandwidth):
    with pytest.raises(ValueError, match="bandwidth must be"):
        st.KernelKaplanMeier(bandwidth=bandwidth).fit(*cohort("veteran"))

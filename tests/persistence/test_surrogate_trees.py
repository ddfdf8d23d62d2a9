"""Trees with surrogates, and with criteria other than the defaults, through a file."""

import numpy as np
import pytest

import survtree as st


def fitted(family):
    X, y = st.datasets.load_veteran()
    settings = {"max_depth": 2, "missing": "surrogate"}
    if family == "poisson":
        model = st.RegressionTree(criterion="poisson", pruning=None, **settings)
        return X, model.fit(X, y["event"], exposure=y["time"])
    if family == "wasserstein":
        return X, st.SurvivalTree(criterion=family, complexity=0, **settings).fit(X, y)
    model = getattr(st, family)(random_state=0, **settings)
    labels = np.where(y["time"] > 80, "late", "early")
    return X, model.fit(X, y if "Surv" in family else labels if "Class" in family else y["time"])


@pytest.mark.parametrize(
    "family",
    [
        "poisson",
        "wasserstein",
        "ClassificationTree",
        "ConditionalSurvivalTree",
        "ConditionalRegressor",
        "ConditionalClassifier",
    ],
)
def test_a_saved_model_predicts_and_reports_the_same(family, tmp_path):
    X, model = fitted(family)
    assert model.get_n_leaves() > 1
    st.save(model, tmp_path / "model")
    loaded = st.load(tmp_path / "model")
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert st.export_text(loaded) == st.export_text(model)
    st.export_html(loaded, tmp_path / "page.html")
    has_tests = "test of independence" in (tmp_path / "page.html").read_text()
    assert has_tests == family.startswith("Conditional")

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import survtree as st


def cell_types():
    X, _ = st.datasets.load_veteran()
    return X.drop(columns="celltype"), X["celltype"]


def test_probabilities_are_the_weighted_shares_of_sorted_classes():
    X, y = cell_types()
    y = pd.Categorical(y, ["squamous", "unused", "large", "smallcell", "adeno"])
    w = 1.0 + np.arange(len(X)) % 4
    model = st.ClassificationTree(pruning=None, max_depth=2).fit(X, y, w)
    assert model.classes_.tolist() == ["adeno", "large", "smallcell", "squamous"]
    shares = pd.crosstab(model.apply(X), np.asarray(y), w, aggfunc="sum", normalize="index")
    np.testing.assert_allclose(model.predict_proba(X), shares.loc[model.apply(X)])
    assert model.predict(X).tolist() == shares.idxmax(axis=1).loc[model.apply(X)].tolist()


def test_shares_have_wilsons_limits():
    X, y = cell_types()
    row = st.ClassificationTree(max_depth=0).fit(X, y).summary().iloc[0]
    limits = binomtest(27, 137).proportion_ci(method="wilson")
    assert [row["share(adeno)_lower"], row["share(adeno)_upper"]] == pytest.approx(list(limits))


def test_the_brier_loss_keeps_the_risk_of_a_rare_class():
    x = np.arange(2000)[:, None] % 2
    y = np.random.default_rng(0).random(2000) < 0.3 * x[:, 0]
    assert st.ClassificationTree(random_state=0).fit(x, y).get_n_leaves() == 1
    assert st.ClassificationTree(pruning_loss="brier", random_state=0).fit(x, y).get_n_leaves() == 2


def test_refitted_classes():
    x = np.arange(40.0)[:, None]
    model = st.ClassificationTree(random_state=0).fit(x, np.where(x[:, 0] < 20, "a", "b"))
    refitted = model.refit_leaves(x[:4], ["a", "b", "b", "b"])
    np.testing.assert_allclose(refitted.predict_proba([[0], [39]]), [[0.25, 0.75]] * 2)
    assert "its parent's" in st.export_text(refitted)
    with pytest.raises(ValueError, match=r"not fitted on in 1 row.*'c'"):
        model.refit_leaves(x[:2], ["a", "c"])


@pytest.mark.parametrize(
    ("y", "message"), [([0.5, 1, 2], "continuous"), (["a", None, "b"], "missing"), ([1], "1 rows")]
)
def test_bad_classes(y, message):
    with pytest.raises(ValueError, match=message):
        st.ClassificationTree().fit(np.ones((3, 1)), y)

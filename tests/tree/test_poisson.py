import numpy as np
import pytest
from scipy.stats import chi2

import survtree as st


def counts():
    X, y = st.datasets.load_gbsg()
    return X, y["event"], y["time"] / 365.25


def test_rates_and_their_exact_limits():
    X, y, years = counts()
    model = st.RegressionTree(criterion="poisson", random_state=0).fit(X, y, exposure=years)
    assert model.get_n_leaves() > 1
    assert model.predict(X, exposure=years).sum() == pytest.approx(y.sum())
    leaf = model.refit_leaves(X[::2], y[::2], exposure=years[::2]).summary().iloc[0]
    rows = model.apply(X[::2]) == leaf["node"]
    events, exposure = y[::2][rows].sum(), years[::2][rows].sum()
    expected = [events, *chi2.ppf([0.025, 0.975], [2 * events, 2 * events + 2]) / 2] / exposure
    assert leaf[["rate", "rate_lower", "rate_upper"]].tolist() == pytest.approx(expected)


def test_a_leaf_without_events_has_a_small_rate():
    x = np.repeat([0, 1], 20)[:, None]
    model = st.RegressionTree(criterion="poisson", pruning=None).fit(x, 3 * x[:, 0], exposure=2)
    assert model.predict([[0], [1]]).tolist() == [0.5 / 40, 1.5]
    assert "half an event" in st.export_text(model)
    assert model.fit(x, np.zeros(40)).predict([[0]]).tolist() == [0]


@pytest.mark.parametrize(
    ("criterion", "y", "exposure", "message"),
    [
        ("poisson", [1, -1], None, "y is negative in 1 row"),
        ("poisson", [1, 1], [1, -1], "exposure is negative"),
        ("poisson", [1, 1], [1, 0], "without any exposure"),
        ("poisson", [0, 0], [0, 0], "exposure is zero in every row"),
        ("poisson", [1, 1], [1, np.nan], "exposure is missing"),
        ("squared_error", [1, 1], [1, 1], "criterion='poisson'"),
    ],
)
def test_bad_counts(criterion, y, exposure, message):
    with pytest.raises(ValueError, match=message):
        st.RegressionTree(criterion=criterion).fit(np.ones((2, 1)), y, exposure=exposure)

import numpy as np
import pandas as pd
import pytest

import survtree as st
from survtree.curves import ShortFollowUpWarning


@pytest.fixture(scope="module")
def stepped():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.random(400)})
    y = st.surv(time=rng.exponential(np.where(X["dose"] > 0.5, 1, 3)), event=np.ones(400, bool))
    return st.NodeResamplingSurvivalTree(max_depth=1, random_state=0).fit(X, y), (X, y)


def test_far_from_the_cut_the_limits_are_greenwoods(stepped):
    tree, training = stepped
    new = pd.DataFrame({"dose": [0.05, 0.95]}, index=["low", "high"])
    table = tree.predict_interval(new, "survival", tau=1, training=training, n_bootstrap=300)
    curves = tree.predict_survival_function(new)
    assert table.index.tolist() == ["low", "high"]
    np.testing.assert_allclose(table["estimate"], curves(1), atol=0.015)
    np.testing.assert_allclose(
        table[["lower", "upper"]].T, curves.confidence_interval(1), atol=0.025
    )


def test_at_the_cut_the_limits_span_both_leaves(stepped):
    tree, training = stepped
    new = pd.DataFrame({"dose": [0.05, np.median(tree.node_report(0).cut_points), 0.95]})
    long, unsure, short = tree.predict_interval(new, training=training, n_bootstrap=60).itertuples()
    assert unsure.lower < short.upper < long.lower < unsure.upper


def test_a_function_gives_what_its_name_does(stepped):
    tree, training = stepped
    options = {"training": training, "n_bootstrap": 5}
    pd.testing.assert_frame_equal(
        tree.predict_interval(training[0], "survival", tau=0.5, **options),
        tree.predict_interval(training[0], lambda curve: curve(0.5), **options),
    )


def test_a_quantile_that_some_replicates_do_not_reach_keeps_its_lower_limit():
    time = np.arange(1.0, 201)
    X, y = np.zeros((200, 1)), st.surv(time=np.minimum(time, 107), event=time < 107)
    tree = st.NodeResamplingSurvivalTree().fit(X, y)
    (median,) = tree.predict_interval(X[:1], "median", training=(X, y)).itertuples()
    curve = st.kaplan_meier(y)
    assert 0.05 < median.undefined < 0.4
    assert median.estimate == pytest.approx(curve.median(), abs=2)
    assert median.lower == pytest.approx(curve.quantile_interval()[0], abs=3)
    assert np.isnan(median.upper)
    (first,) = tree.predict_interval(X[:1], "quantile", q=0.25, training=(X, y)).itertuples()
    assert (first.lower, first.upper) == pytest.approx(curve.quantile_interval(0.25), abs=3)


def test_what_follow_up_cannot_tell_is_not_given():
    X, y = st.datasets.load_gbsg()
    tree = st.NodeResamplingSurvivalTree(random_state=0).fit(X, y)
    extremes = X.iloc[[tree.predict(X).argmin(), tree.predict(X).argmax()]]
    options = {"training": (X, y), "n_bootstrap": 20}
    medians = tree.predict_interval(extremes, "median", **options)
    assert medians["undefined"].iloc[0] > 0.5
    assert medians["estimate"].isna().tolist() == [True, False]
    with pytest.warns(ShortFollowUpWarning):
        life = tree.predict_interval(extremes, "mean_residual_life", **options)
    assert life["estimate"].isna().tolist() == [True, False]


def test_the_out_of_bag_error_is_that_of_the_true_groups(stepped):
    tree, (X, y) = stepped
    result = tree.oob_error(X, y, n_bootstrap=60)
    assert result.error == 1 - st.concordance_index(y, result.risk)
    assert result.concordance == pytest.approx(
        st.concordance_index(y, 1.0 * (X["dose"] > 0.5)), abs=0.02
    )


@pytest.mark.parametrize(
    ("summary", "options", "message"),
    [
        ("mean", {}, "summary must be"),
        ("survival", {}, "needs tau"),
        ("median", {"tau": 1}, "tau belongs"),
    ],
)
def test_a_bad_request_is_named(stepped, summary, options, message):
    tree, training = stepped
    with pytest.raises(ValueError, match=message):
        tree.predict_interval(training[0], summary, training=training, **options)


def test_training_must_be_a_pair(stepped):
    tree, (X, _) = stepped
    with pytest.raises(ValueError, match=r"the pair \(X, y\)"):
        tree.predict_interval(X, training=X)

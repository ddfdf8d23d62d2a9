import numpy as np
import pytest

import survtree as st
from tests.split.definitions import best_split, logrank
from tests.tree import samples


def twins():
    """x1 mirrors x0, but for a few rows. Survival depends on x0, which every tenth row lacks."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    X = np.column_stack([x, -x * np.where(np.arange(400) % 10 == 1, -1, 1), rng.normal(size=400)])
    X[::10, 0] = np.nan
    return X, x > 0, rng.gamma(50, np.where(x > 0, 3, 1))


@pytest.mark.parametrize(
    "family",
    [
        "SurvivalTree",
        "RegressionTree",
        "ClassificationTree",
        "ConditionalSurvivalTree",
        "ConditionalRegressor",
        "ConditionalClassifier",
    ],
)
def test_rows_without_the_predictor_follow_its_twin(family):
    X, high, time = twins()
    y = st.surv(time=time, event=np.ones(400, bool)) if "Survival" in family else time
    model = getattr(st, family)(missing="surrogate", max_depth=1, random_state=0)
    model.fit(X, high if "Classifi" in family else y)
    own, first, *_ = model.tree_.rules(0)
    assert (own.feature, first.feature, first.match_goes_left) == (0, 1, False)
    assert np.mean((model.apply(X[::10]) == 2) == high[::10]) > 0.95
    assert np.array_equal(np.bincount(model.apply(X))[1:], model.tree_.n_units[1:])


@pytest.mark.parametrize("seed", range(8))
def test_each_predictor_is_judged_on_the_rows_that_have_it(seed):
    rng = np.random.default_rng(seed)
    X, y = samples.predictors(rng, 50), samples.outcome(rng, 50, delayed=seed % 2)
    X[:, 0] = X[:, 0] > 0
    best = []
    for feature, x in enumerate(X.T):
        rows, categorical = ~np.isnan(x), [0] * (feature == samples.CATEGORY)
        best.append(best_split(x[rows, None], logrank(y[rows]), 4, categorical=categorical)[2])
    model = st.SurvivalTree(missing="surrogate", pruning=None, max_depth=1, min_samples_leaf=4)
    tree = model.set_params(categorical_features=[samples.CATEGORY]).fit(X, y).tree_
    assert (tree.feature[0], tree.statistic[0]) == (np.argmax(best), pytest.approx(max(best)))


def test_a_row_without_any_predictor_takes_the_larger_side():
    X, _, time = twins()
    model = st.RegressionTree(missing="surrogate", max_depth=1, pruning=None).fit(X[:, :2], time)
    with pytest.warns(UserWarning, match="missing"):
        (leaf,) = model.apply([[np.nan, np.nan]])
    assert leaf == np.bincount(model.apply(X[~np.isnan(X[:, 0]), :2])).argmax()


@pytest.mark.parametrize("pruning", [None, "significance"])
def test_leaves_keep_their_minima(pruning):
    X, y = st.datasets.load_pbc()
    model = st.SurvivalTree(missing="surrogate", pruning=pruning, min_events_leaf=4, random_state=0)
    nodes = model.fit(X, y).restore().nodes_
    assert nodes["n"].min() >= 15
    assert nodes["events"].min() >= 4


def test_threads_change_nothing():
    X, y = st.datasets.load_flchain()
    one, three = (
        st.SurvivalTree(missing="surrogate", pruning=None, max_depth=4, n_jobs=n).fit(X, y).tree_
        for n in (1, 3)
    )
    np.testing.assert_array_equal(one.rule_threshold, three.rule_threshold)

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_ndtr
from scipy.stats import chi2, chi2_contingency

import survtree as st
from survtree._core.guide import chi_square_log_tail
from tests.cohorts import load_slump
from tests.tree.guide.definitions import groups_of, pearson


def stump(X, y, sample_weight=None, **settings):
    settings = {"max_depth": 1, "pruning": None, "min_samples_leaf": 1, **settings}
    return st.GuideRegressor(**settings).fit(X, y, sample_weight)


@pytest.mark.parametrize(
    ("counts", "statistic", "pvalue"),
    [
        ([18, 49, 68, 27, 52, 31, 10, 45], "66.7", "2e-14"),
        ([37, 41, 45, 39, 34, 28, 39, 37], "1.14", "0.8"),
    ],
)
def test_the_slides_tables_of_signs(counts, statistic, pvalue):
    x, y = np.repeat([0, 1, 2, 3] * 2, counts), np.repeat([1] * 4 + [-1] * 4, counts)
    test = stump(x[:, None], y).node_tests().iloc[0]
    assert (f"{test.chi_square:.3g}", test.df) == (statistic, 3)
    assert f"{test.nominal_pvalue:.1g}" == pvalue


@pytest.mark.parametrize("seed", range(3))
def test_the_concrete_tree_splits_on_water(seed):
    tree = st.GuideRegressor(random_state=seed).fit(*load_slump())
    water, root = tree.node_tests().loc["water"], tree.nodes_.iloc[0]
    assert (f"{water.chi_square:.3f}", water.df) == ("57.080", 21)
    assert f"{water.nominal_pvalue:.1e}" == "3.5e-05"
    assert (root.feature, root.threshold, root.chi_square) == ("water", 182.25, water.chi_square)


def test_the_slides_separate_linear_models():
    table = st.GuideRegressor(leaf_model="linear", max_depth=0).fit(*load_slump()).coefficients_
    assert table["(intercept)"].tolist() == pytest.approx([-88.53, -252.87, 139.78], abs=0.006)
    assert table["water"].tolist() == pytest.approx([0.26, 0.73, -0.23], abs=0.006)


@pytest.mark.parametrize("df", [0.3, 1, 2, 3.7, 21, 500, 1e5])
def test_the_log_tail_is_scipys(df):
    for statistic in df + np.sqrt(2 * df) * np.array([-0.3, 0, 0.01, 1, 5, 25]):
        expected = chi2.logsf(statistic, df)
        assert chi_square_log_tail(statistic, df) == pytest.approx(expected, rel=1e-9)


def test_the_log_tail_goes_on_where_the_tail_underflows():
    assert chi_square_log_tail(1e6, 1) == pytest.approx(np.log(2) + log_ndtr(-1e3), rel=1e-12)
    assert chi_square_log_tail(1e6, 2) == pytest.approx(-5e5, rel=1e-12)


def test_the_stronger_of_two_underflowing_predictors_is_chosen():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 2))
    tree = stump(X, X @ [1, 1.5])
    assert (tree.node_tests().pvalue == 0).all()
    assert np.isfinite(tree.node_tests().score).all()
    assert tree.nodes_.feature[0] == "x1"


@pytest.mark.parametrize("n_rows", [55, 300])
@pytest.mark.parametrize("gaps", [0, 0.25])
@pytest.mark.parametrize("blocks", [[[0]], [[0, 1, 2]], [[0, 1, 2], [3, 4]]])
def test_tables_follow_the_definition(n_rows, gaps, blocks):
    rng = np.random.default_rng(n_rows)
    X = np.column_stack([rng.random((n_rows, 9)) + 1e6, rng.integers(3, size=n_rows)])
    X[rng.random(X.shape) < gaps] = np.nan
    y = rng.normal(size=(n_rows, sum(map(len, blocks))))
    y[:, 1:][rng.random(y[:, 1:].shape) < gaps] = np.nan
    residuals = y - np.nanmean(y, axis=0)
    for x, test in zip(X.T, stump(X, y).node_tests().itertuples(), strict=True):
        expected = np.sum([pearson(residuals[:, own], groups_of(x)) for own in blocks], axis=0)
        assert (test.chi_square, test.df) == pytest.approx(tuple(expected), rel=1e-6)


def test_the_pvalue_has_the_moments_of_all_shuffles():
    x = np.array([0, 0, 0, 0, 1, 1, 2.0])
    y = np.array([[1, 1], [1, 1], [1, 1], [1, 0], [0, 0], [0, 0], [1, 0.0]])
    pattern = y.sum(axis=1)
    shuffled = [
        chi2_contingency(np.histogram2d(pattern, order, 3)[0]).statistic
        for order in set(permutations(x))
    ]
    scale = np.var(shuffled) / (2 * np.mean(shuffled))
    test = stump(x[:, None], y).node_tests().iloc[0]
    assert test.pvalue == pytest.approx(chi2.sf(test.chi_square / scale, np.mean(shuffled) / scale))


@pytest.mark.parametrize("copies", [2, 20])
def test_copies_of_the_responses_add_no_evidence(copies):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(300, 3)), rng.normal(size=(300, 3))
    y[rng.random(y.shape) < 0.1] = np.nan
    once, again = stump(X, y).node_tests(), stump(X, np.tile(y, copies)).node_tests()
    assert again.chi_square.to_numpy() == pytest.approx(copies * once.chi_square, rel=1e-5)
    assert again.pvalue.to_numpy() == pytest.approx(once.pvalue, rel=1e-4)


def test_one_response_among_forty_is_heard():
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(400, 10)), rng.normal(size=(400, 40))
    y[:, 17] += 3 * (X[:, 6] > 0)
    assert stump(X, y).nodes_.feature[0] == "x6"


def test_a_predictor_of_missing_responses_shows_nothing():
    rng = np.random.default_rng(3)
    X, y = rng.normal(size=(3000, 1)), rng.normal(size=(3000, 3))
    y[X[:, 0] + rng.normal(size=3000) / 2 > 0, 1:] = np.nan
    assert stump(X, y).node_tests().pvalue.iloc[0] > 0.05


def test_a_skewed_predictor_is_cut_at_its_quartiles():
    rng = np.random.default_rng(4)
    x = np.append(rng.normal(size=199), 1e12)
    y = (x > 0) + rng.normal(size=200)
    expected = pearson((y - y.mean())[:, None], x.argsort().argsort() // 50)
    test = stump(x[:, None], y).node_tests().iloc[0]
    assert (test.chi_square, test.df) == pytest.approx(expected)


def test_a_predictor_that_is_mostly_zero_keeps_two_groups():
    x = np.append(np.zeros(180), np.arange(1, 21))
    test = stump(x[:, None], (x > 0) * 1.0).node_tests().iloc[0]
    assert (test.chi_square, test.df) == pytest.approx((200, 1))


def test_an_identifier_has_no_evidence():
    rng = np.random.default_rng(5)
    X = pd.DataFrame({"id": pd.Categorical(range(100)), "x": rng.normal(size=100)})
    tree = stump(X, rng.normal(size=100))
    assert tree.node_tests().pvalue["id"] == 1
    assert tree.nodes_.feature[0] == "x"


@pytest.mark.parametrize(("leaf_model", "n_responses"), [("constant", 3), ("linear", 1)])
def test_noise_favours_no_kind_of_predictor(leaf_model, n_responses):
    chosen, rng = [], np.random.default_rng(6)
    for _ in range(200):
        X = np.column_stack([rng.normal(size=(200, 2)), rng.integers([2, 40], size=(200, 2))])
        X[rng.random(200) < 0.5, 1] = np.nan
        y = rng.normal(size=(200, n_responses))
        chosen.append(stump(X, y, leaf_model=leaf_model, categorical_features=[3]).tree_.feature[0])
    assert chi2.sf(np.sum((np.bincount(chosen) - 50) ** 2 / 50), 3) > 0.01


def test_surrogates_leave_missing_values_out_of_the_table():
    rng = np.random.default_rng(7)
    x, y = rng.random(300), rng.normal(size=(300, 2))
    x[y[:, 0] > 0.5] = np.nan
    seen = ~np.isnan(x)
    test = stump(x[:, None], y, missing="surrogate").node_tests().iloc[0]
    expected = pearson((y - y.mean(axis=0))[seen], groups_of(x[seen]))
    assert (test.chi_square, test.df) == pytest.approx(expected)


def test_importance_is_the_weighted_mean_of_the_scores():
    tree = st.GuideRegressor(pruning=None, min_samples_leaf=3).fit(*load_slump())
    splits = tree.nodes_.query("not is_leaf")

    def mean_score(nodes):
        scores = [tree.node_tests(node).score for node in nodes.node]
        return np.average(scores, axis=0, weights=np.sqrt(nodes.n))

    scores = tree.importance_scores_.importance
    assert scores.is_monotonic_decreasing
    assert scores[tree.schema_.names].to_numpy() == pytest.approx(
        mean_score(splits[splits.depth < 4])
    )
    assert tree.feature_importances_ == pytest.approx(mean_score(splits) / mean_score(splits).sum())
    assert not tree.prune(0).feature_importances_.any()
    root = tree.node_tests()
    assert chi2.sf(root.score, 1) == pytest.approx(root.pvalue)
    with pytest.raises(ValueError, match="has no tests"):
        tree.node_tests(int(tree.tree_.leaves[0]))
